import numpy as np
import pytest
from PIL import Image

from rarefind.descriptors import all_descriptors
from rarefind.encoders import load_encoder
from rarefind.errors import EncoderError


def test_a_vector_does_not_depend_on_its_batch():
    rng = np.random.default_rng(0)
    shapes = [(128, 192), (300, 200), (128, 192), (1, 1), (2, 9000)]
    arrays = [rng.integers(0, 256, (*shape, 3), dtype=np.uint8) for shape in shapes]
    pictures = [Image.fromarray(each) for each in arrays]
    encoder = load_encoder("classic")
    vectors = encoder.encode(pictures)
    assert vectors.shape == (5, encoder.identity.dimensions)
    np.testing.assert_array_equal(vectors, [encoder.encode([each])[0] for each in pictures])
    np.testing.assert_array_equal(vectors[0], all_descriptors(arrays[0]))


def test_text_is_refused_with_a_way_forward():
    with pytest.raises(EncoderError, match="example picture"):
        load_encoder("classic").encode_text("a heron")


def test_a_photo_at_another_size_is_nearest_to_itself(data):
    photos = [Image.open(path) for path in sorted((data / "grocery/images").glob("*/*_001.jpg"))]
    encoder = load_encoder("classic")
    originals = encoder.encode(photos)
    halves = encoder.encode([photo.reduce(2) for photo in photos])
    distances = np.linalg.norm(
        (halves[:, None] - originals) / (originals.std(axis=0) + 1e-4), axis=2
    )
    assert len(photos) > 50
    assert np.mean(distances.argmin(axis=1) == np.arange(len(photos))) > 0.95
