"""Keep a timer of the page that the user has just left from blanking the next page.

A fragment with `run_every` is run by a timer in the browser, whose message names the page on show. If that
message crosses a `st.switch_page`, Streamlit runs it after the new page and under the old page's name. The
browser takes this for another change of page, and clears the screen.
"""

from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg


class LateTimerMiddleware:
    """Drop a timer's message if it names another page, or comes during a run that may still switch pages.

    Nothing is lost, because a full run redraws every fragment and the timers then fire again.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "websocket":
            await self._app(scope, receive, send)
            return
        page, running = "", False

        async def send_and_follow_page(message: Message) -> None:
            nonlocal page, running
            sent = ForwardMsg.FromString(message.get("bytes") or b"")
            if sent.HasField("navigation"):  # Every full run begins with this.
                page, running = sent.navigation.page_script_hash, True
            elif sent.HasField("script_finished") and sent.script_finished == sent.FINISHED_SUCCESSFULLY:
                running = False
            await send(message)

        async def receive_all_but_late_timers() -> Message:
            nonlocal running
            while True:
                message = await receive()
                received = BackMsg.FromString(message.get("bytes") or b"")
                rerun = received.rerun_script
                if received.HasField("rerun_script") and not rerun.fragment_id:
                    running = True
                if not (rerun.is_auto_rerun and (running or page not in ("", rerun.page_script_hash))):
                    return message

        await self._app(scope, receive_all_but_late_timers, send_and_follow_page)
