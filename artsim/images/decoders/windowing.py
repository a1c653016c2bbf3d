"""Map samples of more than 8 bits to the display range.

Infrared cameras and X-ray detectors use only a part of their file's range.
"""

import math

import numpy as np

_OVERSHOOT = 1.1  # of the resampling filter
# The smallest part of the range that an image must span to be displayed without stretching.
_MIN_GRAY_SPAN, _MIN_COLOR_SPAN = 1 / 4, 1 / 16
_OUTLIER_PERCENT = 0.5  # hot pixels and burnt-in labels of a gray plate


def select_window(samples: np.ndarray, max_value: int) -> tuple[float, float]:
    """Return the values to display as black and white. `max_value` is the data type's white."""
    is_gray = samples.ndim == 2
    outlier_percent = _OUTLIER_PERCENT if is_gray else 0.01
    low, high = map(float, np.percentile(samples, [outlier_percent, 100 - outlier_percent]))
    if not 0 < high - low < math.inf:
        return 0, max_value
    white = float(max_value)
    if high > _OVERSHOOT and not max_value / 4 * _OVERSHOOT < high < max_value * _OVERSHOOT:
        white = 2.0 ** math.ceil(math.log2(high / _OVERSHOOT + 1)) - 1  # such as 12 bits, unscaled
    min_span = _MIN_GRAY_SPAN if is_gray else _MIN_COLOR_SPAN
    if high - low < min_span * white or low < (1 - _OVERSHOOT) * white:
        return low, high
    return 0, white
