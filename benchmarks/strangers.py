"""Pictures that are no fundus, of kinds that neither the trunk nor the heads were fitted on."""

import cv2
import numpy as np
import skimage.data

from posterior_pole import Photograph

SIDE = 448
EACH = 24


def strangers() -> dict[str, list[Photograph]]:
    random = np.random.default_rng(0)

    def crops(picture):
        for _ in range(EACH):
            side = random.integers(min(picture.shape[:2]) // 2, min(picture.shape[:2]))
            top, left = (random.integers(length - side) for length in picture.shape[:2])
            yield cv2.resize(picture[top : top + side, left : left + side], (SIDE, SIDE))

    def as_fundus(grey):
        """Orange, round and on black: everything that a fundus has, except a retina."""
        disc = cv2.circle(np.zeros((SIDE, SIDE), np.uint8), (SIDE // 2, SIDE // 2), SIDE // 2 - 2, 1, -1)
        tint = np.array([random.uniform(170, 240), random.uniform(70, 130), random.uniform(20, 70)])
        return ((disc * (0.35 + 0.65 * grey / 255))[..., None] * tint).astype(np.uint8)

    def slide():
        page = np.full((600, 900, 3), random.integers(256, size=3), np.uint8)
        for line in range(1, 9):
            colour = random.integers(256, size=3).tolist()
            cv2.putText(page, f"Clinic list, room {random.integers(99)}", (30, 65 * line), 0, 1.2, colour, 2)
            cv2.rectangle(
                page, (600, 65 * line - 30), (int(random.integers(620, 880)), 65 * line), colour, -1
            )
        return page

    textures = (skimage.data.moon(), skimage.data.brick(), skimage.data.gravel(), skimage.data.cell())
    kinds = {
        "histology": crops(skimage.data.immunohistochemistry()),
        "night sky": crops(skimage.data.hubble_deep_field()),
        "screens of text": (slide() for _ in range(EACH)),
        "colour noise": (
            cv2.resize(random.integers(256, size=(cells, cells, 3), dtype=np.uint8), (SIDE, SIDE))
            for cells in np.geomspace(2, SIDE, EACH).astype(int)
        ),
        "textures dressed as a fundus": (as_fundus(crop) for texture in textures for crop in crops(texture)),
    }
    return {kind: [Photograph(pixels, kind) for pixels in pictures] for kind, pictures in kinds.items()}
