"""Homographies between images, in normalized coordinates: fractions of the width and height."""

import cv2
import numpy as np
from PIL import Image

Point = tuple[float, float]

IDENTITY = np.eye(3)
CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float64)
HFLIP = np.array([[-1.0, 0, 1], [0, 1, 0], [0, 0, 1]])
ROTATION_90 = np.array([[0.0, -1, 1], [1, 0, 0], [0, 0, 1]])  # clockwise


def transform_points(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    projected = points @ homography[:, :2].T + homography[:, 2]
    return np.asarray(projected[..., :2] / projected[..., 2:])


def convert_to_points(array: np.ndarray) -> tuple[Point, ...]:
    return tuple((x, y) for x, y in array.tolist())


def fit_corner_homography(quadrilateral: np.ndarray) -> np.ndarray:
    """Return the homography that maps `CORNERS` to the four points of `quadrilateral`."""
    source, target = CORNERS.astype(np.float32), quadrilateral.astype(np.float32)
    return np.asarray(cv2.getPerspectiveTransform(source, target))


def build_crop_homography(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    """Return the homography from a crop to the full image."""
    return np.array([[right - left, 0, left], [0, bottom - top, top], [0, 0, 1]])


def compute_cell_centers(grid_size: int) -> np.ndarray:
    """Return the centers of a square grid's cells, in row-major order."""
    steps = (np.arange(grid_size) + 0.5) / grid_size
    return np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)


def is_inside_image(points: np.ndarray) -> np.ndarray:
    return np.asarray(((points >= 0) & (points < 1)).all(-1))


def compute_area(polygon: np.ndarray) -> float:
    return float(cv2.contourArea(polygon.astype(np.float32))) if len(polygon) > 2 else 0.0


def compute_target_overlap(homography: np.ndarray) -> np.ndarray:
    """Return the polygon of the target image that the source image covers."""
    # Sutherland-Hodgman clipping. OpenCV's polygon intersection is wrong for coincident edges,
    # which an exact copy has.
    polygon = transform_points(homography, CORNERS).tolist()
    for axis, edge, sign in ((0, 0, 1), (0, 1, -1), (1, 0, 1), (1, 1, -1)):
        clipped = []
        for start, end in zip(polygon, polygon[1:] + polygon[:1], strict=True):
            start_distance, end_distance = (sign * (point[axis] - edge) for point in (start, end))
            if start_distance >= 0:
                clipped.append(start)
            if start_distance * end_distance < 0:
                fraction = start_distance / (start_distance - end_distance)
                clipped.append([a + fraction * (b - a) for a, b in zip(start, end, strict=True)])
        polygon = clipped
    return np.array(polygon).reshape(-1, 2)


def compute_source_overlap(homography: np.ndarray) -> np.ndarray:
    """Return the polygon of the source image that maps into the target image."""
    return transform_points(np.linalg.inv(homography), compute_target_overlap(homography))


def compute_jacobian(homography: np.ndarray, point: np.ndarray) -> np.ndarray:
    """Return the 2 x 2 linear approximation of `homography` at `point`."""
    depth = homography[2, :2] @ point + homography[2, 2]
    projected = transform_points(homography, point)
    return np.asarray((homography[:2, :2] - np.outer(projected, homography[2, :2])) / depth)


def warp_image(
    pixels: np.ndarray,
    homography: np.ndarray,
    size: tuple[int, int],
    fill: tuple[int, ...] | None = None,
) -> np.ndarray:
    """Warp `pixels` to `size` (width, height). The border is replicated if `fill` is None."""
    # warpPerspective does not antialias, so downsample first if it would skip pixels.
    scale = np.abs(np.diag(size) @ compute_jacobian(homography, np.array([0.5, 0.5])))
    required_size = np.maximum(8, np.hypot(*scale)).astype(int)
    reduced_size = np.minimum(required_size, pixels.shape[1::-1])
    if (reduced_size < 0.8 * np.array(pixels.shape[1::-1])).any():
        pixels = cv2.resize(pixels, reduced_size.tolist(), interpolation=cv2.INTER_AREA)
    from_pixels = np.linalg.inv(_build_pixel_homography(*pixels.shape[1::-1]))
    matrix = _build_pixel_homography(*size) @ homography @ from_pixels
    border_mode = cv2.BORDER_REPLICATE if fill is None else cv2.BORDER_CONSTANT
    return np.asarray(
        cv2.warpPerspective(pixels, matrix, size, borderMode=border_mode, borderValue=fill or (0,))
    )


def measure_quadrilateral(image: Image.Image, corners: np.ndarray) -> tuple[int, int]:
    """Return the mean lengths of opposite sides, in pixels of `image`."""
    top, right, bottom, left = np.hypot(*((np.roll(corners, -1, 0) - corners) * image.size).T)
    return max(1, round((top + bottom) / 2)), max(1, round((left + right) / 2))


def rectify_image(image: Image.Image, corners: np.ndarray) -> Image.Image:
    """Cut out the quadrilateral at the image's own scale. Bicubic, to keep its texture."""
    width, height = measure_quadrilateral(image, corners)
    to_image = fit_corner_homography(corners * image.size) / [width, height, 1]
    coefficients = (to_image / to_image[2, 2]).ravel()[:8].tolist()
    return image.transform(
        (width, height), Image.Transform.PERSPECTIVE, coefficients, Image.Resampling.BICUBIC
    )


def _build_pixel_homography(width: int, height: int) -> np.ndarray:
    """Return the homography from normalized coordinates to pixel indices."""
    return np.array([[width, 0, -0.5], [0, height, -0.5], [0, 0, 1]])
