"""Compare the optimized networks of both papers with their reference definitions."""

import numpy as np
import pytest
import torch

from artsim.baselines.dinov2.network import TopBlocks, compute_hidden_states, load_backbone
from artsim.baselines.dinov2.settings import FinetuneSettings
from artsim.baselines.dinov2.triplet_training import compute_triplet_losses, sample_triplets
from artsim.baselines.siamese.model import SiameseHead
from artsim.baselines.siamese.network import SiameseNetwork
from artsim.baselines.siamese.settings import SiameseSettings
from artsim.encoders.checkpoint import Checkpoint
from artsim.encoders.encode import preprocess_images
from artsim.encoders.networks import Normalize
from artsim.images.loader import load_picture

SMALL_DINO = "facebook/dinov2-small"


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    network = (
        SiameseNetwork(SiameseSettings(), has_caption_fusion=True).eval().requires_grad_(False)
    )
    for parameter in network.parameters():  # perturb, so that swapped norms or biases are detected
        parameter += torch.randn_like(parameter) * (0.2 if parameter.ndim == 1 else 0)
    return network


def test_siamese_head_matches_torch_network(network):
    model = SiameseHead(Checkpoint("pairs", "siamese", network.export_weights()))
    images, captions = torch.randn(2, 5, 512)
    assert np.allclose(model.embed({"clip": images.numpy()}), network(images), atol=5e-4)
    fused = model.embed_with_captions(images.numpy(), captions.numpy())
    assert np.allclose(
        fused, network.fuse_embeddings(network(images), network(captions)), atol=5e-4
    )


def test_siamese_loss_matches_paper_equation(network):
    def compute_info_nce(anchors, others):
        similar, unrelated = (((anchors[:, 0] * others[:, n]).sum(1) / 0.07).exp() for n in (1, 2))
        return float(-(similar / (similar + unrelated)).log().mean())

    images, captions = torch.randn(2, 6, 3, 512)
    embeddings, texts = network(images), network(captions)
    assert float(network.compute_losses(images)["loss"]) == pytest.approx(
        compute_info_nce(embeddings, embeddings), 1e-4
    )
    fused = network.fuse_embeddings(embeddings, texts)
    cross_modal_loss = (compute_info_nce(fused, texts) + compute_info_nce(texts, fused)) / 2
    expected = (
        compute_info_nce(fused, fused)
        + 0.3 * compute_info_nce(texts, texts)
        + 0.3 * cross_modal_loss
    )
    assert float(network.compute_losses(images, captions)["loss"]) == pytest.approx(expected, 1e-4)


def test_top_blocks_match_full_dinov2_output_and_gradients(starter):
    pixels = preprocess_images(
        [load_picture(path).image for path in sorted(starter.glob("*.jpg"))[:2]]
    )
    backbone, top_blocks = load_backbone(SMALL_DINO), TopBlocks(SMALL_DINO, 2)
    states = compute_hidden_states(SMALL_DINO, 2, pixels)
    expected = backbone(Normalize()(torch.from_numpy(pixels))).pooler_output
    assert (
        torch.cosine_similarity(
            torch.from_numpy(top_blocks.embed_hidden_states(states)), expected
        ).min()
        > 0.995
    )

    def forward_all_tokens(hidden):
        for block in top_blocks.blocks:
            hidden = block(hidden)
        return torch.nn.functional.normalize(top_blocks.norm(hidden[:, 0]), dim=-1)

    gradients = []
    for forward in (top_blocks, forward_all_tokens):
        top_blocks.zero_grad()
        forward(torch.from_numpy(states).float()).prod(0).sum().backward()
        tuned = [p for p in top_blocks.blocks.parameters() if p.ndim == 2]
        gradients.append(torch.cat([p.grad.flatten() for p in tuned]))
    assert (gradients[0] - gradients[1]).norm() < 1e-3 * gradients[1].norm()


def test_triplet_sampling_and_loss_match_second_paper():
    classes = np.array(["other", "artist", "imitation", "artist", "other"])
    rows = sample_triplets(classes, 200, np.random.default_rng(0))
    assert [set(column) for column in rows.T] == [{1, 3}, {1, 2, 3}, {0, 4}]
    assert (rows[:, 0] != rows[:, 1]).all()
    vectors = torch.randn(8, 3, 4)
    expected = torch.nn.functional.triplet_margin_loss(*vectors.unbind(1), margin=1)
    assert float(compute_triplet_losses(vectors, FinetuneSettings())["loss"]) == pytest.approx(
        float(expected)
    )
