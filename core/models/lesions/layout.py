"""These numbers lay out the lesion network, for PyTorch and OpenVINO alike. Its weights depend on them."""

WIDTHS = {32: 128, 16: 128, 8: 96, 4: 64, 2: 32}
"""The decoder has this many channels at each stride."""
DEPTHS = {32: 2, 16: 2, 8: 2, 4: 1, 2: 1}
"""It has this many convolutions at each stride. Those at the finest strides take the most time."""
TRUNK_TAPS = {"relu0": (4, 64), "denseblock1": (8, 256), "denseblock2": (16, 512), "denseblock3": (32, 1024)}
OWN_TAPS = {"relu": (2, 64), "layer1": (4, 64), "layer2": (8, 128), "layer3": (16, 256)}
"""The decoder reads these layers of the two encoders. Each has its stride and its number of channels."""

CELL, CELLS_AROUND = 16, 7
"""The retina around a pixel is the mean of a square that is 7 cells of 16 pixels wide."""
DARK, SURROUND_WEIGHT = 12, 0.01
"""A cell that is this dark hardly counts in that mean, so that the black surround does not darken the rim."""
GAIN, LEAST_LIGHT, MOST_CONTRAST = 12, 16, 6
"""The local contrast is `GAIN * (pixel - retina) / (retina + LEAST_LIGHT)`, clipped at `MOST_CONTRAST`."""
