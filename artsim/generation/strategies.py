"""The transformation strategies and their prompt templates."""

from dataclasses import dataclass
from typing import Literal

Level = Literal["moderate", "radical"]


@dataclass(frozen=True)
class Strategy:
    level: Level
    instruction: str  # for a chat model
    templates: tuple[str, ...]  # the transformation, then {} for the subject, then details


def _build_moderate_strategy(instruction: str, *templates: str) -> Strategy:
    return Strategy(
        "moderate", f"{instruction}, keeping the composition and the main subject", templates
    )


def _build_radical_strategy(instruction: str, *templates: str) -> Strategy:
    return Strategy(
        "radical", f"{instruction}, keeping nothing but the idea of the original", templates
    )


STRATEGIES = {
    "colour": _build_moderate_strategy(
        "Change the colour scheme",
        "A painting in soft pastels, rose and pale mint, of {}, with chalky, airy tones",
        "A painting in deep blues and silver greys of {}, cool and quiet throughout",
        "A painting in autumn ochres, rust and crimson of {}, with warm earthy shadows",
        "A painting in saturated emerald and violet of {}, with bold complementary accents",
    ),
    "light": _build_moderate_strategy(
        "Change the lighting",
        "A golden-hour painting, lit by a low sun, of {}, with long warm shadows",
        "A moonlit night painting of {}, with silver highlights and deep blue shade",
        "A candlelit chiaroscuro painting of {}, glowing out of a dark ground",
        "A misty dawn painting of {}, in diffuse pearl-grey light",
    ),
    "technique": _build_moderate_strategy(
        "Change the artistic technique",
        "A loose wet-in-wet watercolour of {}, with blooms of pigment on rough paper",
        "A thick palette-knife impasto painting of {}, with ridges of oil paint",
        "A soft chalk pastel drawing of {}, with hatched strokes on toned paper",
        "A pointillist painting, built from dots of pure colour, of {}, shimmering softly",
    ),
    "elements": _build_moderate_strategy(
        "Add or change secondary elements",
        "With a lush flowering garden added behind, a painting of {}, framed by leaves",
        "With snow falling and settling, a painting of {}, in a hushed winter air",
        "With a flock of birds crossing the background, a painting of {}, calm and lively",
        "With small paper lanterns hung around, a painting of {}, gently festive",
    ),
    "style": _build_moderate_strategy(
        "Adapt it to a neighbouring artistic style",
        "An Art Nouveau version of {}, with flowing outlines and ornamental curves",
        "A Post-Impressionist version of {}, with rhythmic, visible brushstrokes",
        "A Rococo version of {}, with feathery brushwork and playful elegance",
        "A Japanese woodblock version of {}, with flat colour and crisp contours",
    ),
    "historical": _build_radical_strategy(
        "Move the scene to another period of history",
        "An ancient Egyptian tomb mural reimagining {}, with hieroglyphs, ochre and lapis",
        "A medieval illuminated manuscript reimagining {}, with gold leaf and castles",
        "A 1920s Art Deco metropolis reimagining {}, with motor cars and jazz-age glamour",
        "A prehistoric cave painting reimagining {}, in charcoal and red earth on rock",
    ),
    "cultural": _build_radical_strategy(
        "Reinterpret it in another culture's artistic tradition",
        "A Persian court miniature retelling {}, with jewel colours and patterned tiles",
        "A Mexican mural retelling {}, with monumental forms and marigolds",
        "A Song dynasty ink scroll retelling {}, with mist, pines and empty silk",
        "A Byzantine mosaic retelling {}, with gold tesserae and solemn symmetry",
    ),
    "organic": _build_radical_strategy(
        "Reimagine everything as natural or living forms",
        "A living coral reef grown into the shape of {}, with anemones and shafts of sea light",
        "An overgrown forest of roots and moss forming {}, with ferns in every hollow",
        "A colony of glowing fungi forming {}, with drifting spores in the dark",
        "A cavern of crystals and agate forming {}, with banded mineral colour",
    ),
    "surrealist": _build_radical_strategy(
        "Deconstruct it into an abstract or surrealist vision",
        "A melting surrealist dream of {}, adrift over an endless desert",
        "A shattered cubist abstraction of {}, seen from many sides at once",
        "An impossible maze of stairs and mirrors built from {}, defying gravity",
        "A pure geometric abstraction of {}, reduced to floating circles and bars",
    ),
    "emotional": _build_radical_strategy(
        "Reframe it around an extreme emotion or state of mind",
        "An anguished expressionist nightmare of {}, with warped forms under a blood-red sky",
        "A euphoric explosion of colour and light around {}, weightless with joy",
        "A desolate, fading memory of {}, dissolving into grey rain and silence",
        "A furious storm of slashed paint engulfing {}, black and scarlet",
    ),
    "mythological": _build_radical_strategy(
        "Reinvent it as myth or fantasy",
        "An epic Norse legend transforming {}, with frost giants beneath the world tree",
        "An enchanted fairy realm transforming {}, with sprites and floating islands",
        "A Greek myth on Mount Olympus transforming {}, with gods among thunderclouds",
        "A dragon's kingdom transforming {}, with fire, runes and ruined towers",
    ),
    "technological": _build_radical_strategy(
        "Reimagine it as advanced technology",
        "A neon-lit cyberpunk future replacing {}, with holograms and chrome in the rain",
        "A brass clockwork machine replicating {}, with gears, pipes and steam",
        "An orbiting space station housing {}, with robots and the Earth below",
        "A glowing circuit-board world simulating {}, with wireframes and streams of data",
    ),
    "scale": _build_radical_strategy(
        "Change the scale of everything drastically",
        "A tiny world inside a dewdrop holding {}, among towering blades of grass",
        "A colossal, mountain-sized monument of {}, above a city of specks",
        "A galaxy of stars and nebulae tracing {}, light-years across",
        "A microscope slide of cells arranged as {}, translucent and teeming",
    ),
    # The first paper counts ten radical strategies and names eight. artsim adds these two.
    "material": _build_radical_strategy(
        "Remake it as an object in an entirely different material",
        "A leaded stained-glass window of {}, blazing with sunlight",
        "A folded-paper origami diorama of {}, with sharp creases and soft shadows",
        "A woven and embroidered wool tapestry of {}, with every thread visible",
        "A carved ice sculpture of {}, translucent and beginning to melt",
    ),
    "aftermath": _build_radical_strategy(
        "Show the same place long after a catastrophe",
        "Drowned ruins, a century after the flood, of {}, with fish in green water",
        "Remains half buried in desert dunes of {}, bleached by a white sun",
        "An ash-covered volcanic wasteland, once {}, with embers in the air",
        "A frozen relic of a new ice age, once {}, locked inside a glacier",
    ),
}


def list_strategies(level: Level) -> list[str]:
    return [name for name, strategy in STRATEGIES.items() if strategy.level == level]
