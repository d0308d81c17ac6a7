"""Keyboard layouts, as X11 defines them, and a way to press their keys in Chromium."""

ALT, CONTROL, SHIFT = 1, 2, 8
DEAD = "◌"
_TOP_ROW = [*(f"Digit{digit}" for digit in "1234567890"), "Minus", "Equal"]
_NUMPAD = [*(f"Numpad{digit}" for digit in range(5)), "NumpadAdd", "NumpadSubtract"]


def _keys(codes, typed, modifiers=0):
    return [
        (code, "Dead" if key == DEAD else key, modifiers) for code, key in zip(codes, typed, strict=False)
    ]


def _top_row(plain, shifted, with_alt_gr=""):
    return (
        _keys(_TOP_ROW, plain) + _keys(_TOP_ROW, shifted, SHIFT) + _keys(_TOP_ROW, with_alt_gr, CONTROL | ALT)
    )


LAYOUTS = {
    "US": _top_row("1234567890-=", "!@#$%^&*()_+"),
    "Swiss": _top_row("1234567890'◌", '+"*ç%&/()=?◌', "|@#¼"),
    "Czech": _top_row("+ěščřžýáíé=◌", "1234567890%◌", "!@#$"),
    "Hungarian": _top_row("123456789öüó", "'\"+!%/=()ÖÜÓ", "~◌^◌"),
    "Turkish": _top_row("1234567890*-", "!'^+%&/()=?_", ">£#$"),
    "French": _top_row("&é\"'(-è_çà)=", "1234567890°+", "¹~#{"),
    "Greek": _top_row("1234", "!@#$", "½£¼€"),
    "Russian": _top_row("1234", '!"№;', "₽"),
    "Numpad": _keys(_NUMPAD, "01234+-"),
    "Numpad without Num Lock": _keys(_NUMPAD, ["Insert", "End", "ArrowDown", "PageDown", "ArrowLeft"]),
}
"""Each key is its position, what it types, and the modifiers held."""


def press(devtools, code, key, modifiers=0):
    """Press a key through a DevTools session, since Playwright's own keyboard knows only the US layout."""
    event = {"type": "keyDown", "code": code, "key": key, "modifiers": modifiers}
    devtools.send("Input.dispatchKeyEvent", event | {"text": key if len(key) == 1 else ""})
