"""Convert HDR and wide-gamut pixels, as described by ITU-T H.273 code points, to sRGB."""

from dataclasses import dataclass

import pyvips

_PQ, _HLG = 16, 18
_REFERENCE_WHITE_NITS = 203  # ITU-R BT.2408
_HLG_PEAK_NITS = 1000
# From linear RGB to linear sRGB, by color primaries: BT.2020 and Display P3.
_SRGB_MATRICES = {
    9: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    12: [[1.2249, -0.2249, 0.0], [-0.0421, 1.0421, 0.0], [-0.0196, -0.0786, 1.0983]],
}


@dataclass(frozen=True)
class Cicp:
    primaries: int
    transfer: int


def parse_cicp(primaries: int, transfer: int) -> Cicp | None:
    """Return None if the pixels can be displayed as sRGB without conversion."""
    is_converted = transfer in (_PQ, _HLG) or primaries in _SRGB_MATRICES
    return Cicp(primaries, transfer) if is_converted else None


def convert_cicp_to_srgb(signal: pyvips.Image, cicp: Cicp) -> pyvips.Image:
    """`signal` and the result range from 0 to 1. `signal` is read twice."""
    linear = _linearize_signal(signal.clamp(), cicp.transfer)
    if cicp.primaries in _SRGB_MATRICES and linear.bands == 3:
        linear = linear.recomb(_SRGB_MATRICES[cicp.primaries])
    if cicp.transfer in (_PQ, _HLG):  # reduce the exposure until at most 1% of the pixels clip
        nits = (linear.bandmean() * _REFERENCE_WHITE_NITS).cast("ushort")
        linear /= max(1, nits.percent(99) / _REFERENCE_WHITE_NITS)
    linear = linear.clamp()
    return (linear <= 0.0031308).ifthenelse(linear * 12.92, linear ** (1 / 2.4) * 1.055 - 0.055)


def _linearize_signal(signal: pyvips.Image, transfer: int) -> pyvips.Image:
    """Return display light, where 1 is reference white. The constants are from ITU-R BT.2100."""
    if transfer == _PQ:
        power = signal ** (1 / 78.84375)
        ratio = (power - 0.8359375).clamp() / (18.8515625 - power * 18.6875)
        return ratio ** (1 / 0.1593017578125) * (10_000 / _REFERENCE_WHITE_NITS)
    if transfer == _HLG:
        highlights = (((signal - 0.55991073) / 0.17883277).exp() + 0.28466892) / 12
        scene = (signal <= 0.5).ifthenelse(signal * signal / 3, highlights)
        luminance = scene.recomb([[0.2627, 0.6780, 0.0593]]) if scene.bands == 3 else scene
        return scene * luminance**0.2 * (_HLG_PEAK_NITS / _REFERENCE_WHITE_NITS)
    return (signal <= 0.04045).ifthenelse(signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
