"""Turn a healthy photograph into pictures that must never be cleared."""

import cv2
import numpy as np

from exports import margin, surrounded
from support import bordered


def grey(pixels, channel=1):
    return pixels[..., [channel] * 3]


def blurred(pixels, share):
    return cv2.GaussianBlur(pixels, (0, 0), share * max(pixels.shape))


def shrunk(pixels, side):
    scale = side / max(pixels.shape)
    return cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def enlarged(pixels, side):
    return cv2.resize(shrunk(pixels, side), pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC)


def in_blocks(pixels, side):
    return shrunk(pixels, side).repeat(7, 0).repeat(7, 1)


def on_a_screen(pixels, desktop, window, side):
    """Draw a screenshot of a viewer, with a title bar and a list of patients."""
    screen, eye = np.full((1080, 1920, 3), desktop, np.uint8), shrunk(pixels, side)
    screen[:60], screen[60:, :330] = (40, 90, 160), window
    for line in range(1, 20):
        cv2.putText(screen, f"Patient {4200 + line}", (20, 60 + 50 * line), 0, 0.9, (128, 128, 128), 2)
    screen[80 : 80 + eye.shape[0], 600 : 600 + eye.shape[1]] = eye
    return screen


def pair(pixels, gap):
    return np.hstack([margin(pixels, right=gap), pixels[:, ::-1]])


def inset(pixels, step):
    small = pixels[::step, ::step]
    return np.hstack([pixels, bordered(small, bottom=len(pixels) - len(small))])


def overlapping(pixels, apart=0.7):
    return np.maximum(margin(pixels, right=apart), margin(pixels[:, ::-1], left=apart))


def on_a_page(pixels):
    eye = surrounded(pixels, 255)
    return np.tile(eye[:, eye.shape[1] // 9 : -eye.shape[1] // 9], (2, 2, 1))


SPOILT = {
    "greyscale": lambda pixels: grey(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)[..., None], 0),
    "red-free, grey": grey,
    "red-free, green": lambda pixels: pixels * np.array([0, 1, 0], np.uint8),
    "red-free, green and blue": lambda pixels: pixels * np.array([0, 1, 1], np.uint8),
    "sepia": lambda pixels: (grey(pixels) * np.array([1.6, 0.9, 0.5])).clip(0, 255).astype(np.uint8),
    "negative, as an angiogram": lambda pixels: np.where(grey(pixels, 0) > 20, 255 - grey(pixels), 0),
    "black": np.zeros_like,
    "white": lambda pixels: np.full_like(pixels, 255),
    "almost black": lambda pixels: pixels // 16,
    "tiny": lambda pixels: shrunk(pixels, 128),
    "tiny, enlarged": lambda pixels: enlarged(pixels, 64),
    "blurred": lambda pixels: blurred(pixels, 0.007),
    "badly blurred": lambda pixels: blurred(pixels, 0.02),
    "two eyes": lambda pixels: pair(pixels, 0),
    "two eyes, apart": lambda pixels: pair(pixels, 0.2),
    "two eyes, one above the other": lambda pixels: np.vstack([pixels, pixels[:, ::-1]]),
    "two eyes, squeezed": lambda pixels: cv2.resize(
        pair(pixels, 0), pixels.shape[1::-1], interpolation=cv2.INTER_AREA
    ),
    "two eyes, one half the size": lambda pixels: inset(pixels, 2),
    "two eyes, one a quarter the size": lambda pixels: inset(pixels, 4),
    "two eyes, overlapping": overlapping,
    "two clipped eyes, overlapping": lambda pixels: overlapping(pixels)[len(pixels) // 8 : -len(pixels) // 8],
    "four eyes on a white page": on_a_page,
    "screenshot, light": lambda pixels: on_a_screen(pixels, 240, 255, 950),
    "screenshot, dark": lambda pixels: on_a_screen(pixels, 0, 35, 950),
    "screenshot, small": lambda pixels: on_a_screen(pixels, 60, 220, 500),
}
