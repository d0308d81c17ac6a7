"""A page that the server switches to stays on the screen, whatever the old page's timers still send."""

from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg

from posterior_pole import Upload
from posterior_pole.clinic.intake.receive import receive
from steps import at_visit, button, drop, give_name
from support import diseased, encoded, retina


class Relay:
    """This passes a tab's messages on to the server, and can send its timers' messages again, late."""

    def __init__(self, page):
        self._timers = {}
        page.route_web_socket("**/stream", self._connect)
        page.reload()

    def _connect(self, route):
        self._server = route.connect_to_server()
        route.on_message(self._pass_on)

    def _pass_on(self, message):
        rerun = BackMsg.FromString(message).rerun_script
        if rerun.is_auto_rerun:
            self._timers[rerun.fragment_id] = message
        self._server.send(message)

    def click_ahead_of_timers(self, page, name):
        button(page, name).wait_for()
        self._timers.clear()
        while not self._timers:
            page.wait_for_timeout(100)
        late = list(self._timers.values())
        button(page, name).click()
        for _ in range(25):
            page.wait_for_timeout(20)
            for message in late:
                self._server.send(message)
        page.wait_for_timeout(500)


def test_late_timers_blank_neither_the_next_page_nor_the_one_after_a_deletion(page, store):
    relay = Relay(page)
    drop(page, {"1_L.png": diseased(), "2_L.png": retina(500)})
    relay.click_ahead_of_timers(page, "Start reviewing")
    at_visit(page, "1")
    give_name(page)
    relay.click_ahead_of_timers(page, "Patient")
    button(page, "Delete").click()
    relay.click_ahead_of_timers(page, "Delete permanently")
    expect(page.get_by_text("1 visit")).to_be_visible()
    expect(page.get_by_role("dialog")).to_have_count(0)

    receive(store, Upload("3_L.png", encoded(retina())), "later")  # The new page's own timers still work.
    expect(page.get_by_text("2 visits")).to_be_visible()
