"""The built-in models, against vectors that transformers made in float32."""

import csv
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from rarefind.encoders import load_encoder
from rarefind.errors import EncoderError, InvalidInputError

REFERENCES = [("siglip2", "corel5k"), ("siglip2", "grocery"), ("dinov2", "corel5k")]


def photos_and_vectors(folder, model, count):
    with (folder / "labels.csv").open() as file:
        paths = {row: line["path"] for row, line in enumerate(csv.DictReader(file)) if line["path"]}
    rows = np.random.default_rng(0).choice(list(paths), count, replace=False)
    photos = [Image.open(folder / paths[row]).convert("RGB") for row in rows]
    return photos, np.load(folder / f"{model}.npy")[rows]


@pytest.fixture(scope="module")
def siglip2():
    return load_encoder("siglip2")


@pytest.mark.parametrize(("model", "photo_set"), REFERENCES)
def test_float32_gives_the_reference_vectors(data, monkeypatch, cosines, model, photo_set):
    monkeypatch.setenv("RAREFIND_RUNTIME", "onnx-float32")
    photos, expected = photos_and_vectors(data / photo_set, model, 3)
    vectors = load_encoder(model).encode(photos)
    assert cosines(vectors, expected).min() > 0.9999
    np.testing.assert_allclose(vectors, expected, atol=0.02)


@pytest.mark.parametrize(("model", "photo_set"), REFERENCES)
def test_the_default_stays_close_to_the_reference_vectors(data, cosines, model, photo_set):
    photos, expected = photos_and_vectors(data / photo_set, model, 10)
    assert cosines(load_encoder(model).encode(photos), expected).mean() > 0.997


@pytest.mark.parametrize("photo_set", ["corel5k", "grocery"])
def test_text_gives_the_reference_vectors(data, siglip2, cosines, photo_set):
    texts = (data / photo_set / "siglip2-text.txt").read_text().splitlines()[::40]
    expected = np.load(data / photo_set / "siglip2-text.npy")[::40]
    assert cosines([siglip2.encode_text(text) for text in texts], expected).min() > 0.9999


def test_text_finds_the_picture_that_it_describes(siglip2, cosines):
    colours = ["red", "green", "blue"]
    vectors = siglip2.encode([Image.new("RGB", (300, 200), colour) for colour in colours])
    best = [cosines(vectors, siglip2.encode_text(f"plain {c}")).argmax() for c in colours]
    assert best == [0, 1, 2]


def test_a_vector_depends_on_neither_batch_nor_thread_nor_run(pictures):
    together = load_encoder("dinov2").encode(pictures)
    encoder = load_encoder("dinov2")
    with ThreadPoolExecutor(3) as pool:
        alone = list(pool.map(lambda picture: encoder.encode([picture])[0], pictures[::-1]))
    np.testing.assert_array_equal(alone[::-1], together)


def test_case_spacing_and_the_form_of_accents_do_not_matter(siglip2):
    np.testing.assert_array_equal(
        siglip2.encode_text("  A\tCafe\N{COMBINING ACUTE ACCENT}\n"), siglip2.encode_text("a café")
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n", "empty"),
        ("heron " * 70, "reads at most 64"),
        ("x" * 10**6, "1,000,000 characters"),
        ("caf\udce9", "not valid Unicode"),
    ],
    ids=["empty", "many words", "huge", "undecodable"],
)
def test_unusable_text_is_refused(siglip2, text, cause):
    with pytest.raises(InvalidInputError, match=cause):
        siglip2.encode_text(text)


@pytest.mark.parametrize("name", ["dinov2", "external"])
def test_text_needs_a_text_tower(name):
    encoder = load_encoder(name)
    assert not encoder.reads_text
    with pytest.raises(EncoderError, match="cannot read text"):
        encoder.encode_text("a heron")


def test_external_encodes_no_pictures(pictures):
    with pytest.raises(EncoderError, match="import vectors"):
        load_encoder("external").encode(pictures)


def test_a_built_in_model_is_the_same_under_its_hub_name():
    assert load_encoder("facebook/dinov2-small").identity == load_encoder("dinov2").identity


def test_a_cached_text_search_imports_nothing_slow(siglip2):
    siglip2.encode_text("a heron")
    script = (
        "import sys; from rarefind.encoders import load_encoder;"
        "load_encoder('siglip2').encode_text('a heron'); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "onnxruntime" in modules
    assert not {"huggingface_hub.hf_api", "onnx", "tokenizers", "torch"} & set(modules)
