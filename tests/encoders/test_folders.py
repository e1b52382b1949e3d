"""Models in a local folder."""

import json
import shutil
import sys

import ml_dtypes
import numpy as np
import pytest
import tokenizers
from PIL import Image
from safetensors.numpy import load_file, save_file

from rarefind import Collection
from rarefind.encoders import load_encoder
from rarefind.encoders.checkpoint import find_checkpoint
from rarefind.encoders.text import Tokenizer
from rarefind.errors import EncoderError, NotFoundError


@pytest.fixture(autouse=True)
def float32(monkeypatch):
    monkeypatch.setenv("RAREFIND_RUNTIME", "onnx-float32")


def rewrite_weights(folder, change):
    path = folder / "model.safetensors"
    save_file(change(load_file(path)), path)


def test_a_folder_is_named_absolutely_and_reopens(siglip, monkeypatch, pictures):
    monkeypatch.chdir(siglip)
    encoder = load_encoder(".")
    identity = encoder.identity
    assert (identity.name, identity.dimensions, encoder.side) == (str(siglip), 64, 60)
    assert load_encoder(identity.name, identity.revision).identity == identity
    assert encoder.encode(pictures).shape == (5, 64)
    assert encoder.encode([]).shape == (0, 64)


def test_the_revision_follows_the_model_and_nothing_else(make_dinov2):
    folder = make_dinov2()
    revision = load_encoder(str(folder)).identity.revision
    (folder / "notes.txt").write_text("fine-tuned on lynx")
    (folder / "model.safetensors").touch()
    assert load_encoder(str(folder), revision).identity.revision == revision

    shutil.copy(make_dinov2("other", seed=1) / "model.safetensors", folder)
    with pytest.raises(EncoderError, match="has changed"):
        load_encoder(str(folder), revision)


def test_a_collection_follows_its_model_to_a_new_folder_but_no_other_model(make_dinov2, tmp_path):
    model, path = make_dinov2(), tmp_path / "collection"
    Collection(path, model).close()
    moved = model.rename(tmp_path / "moved")
    with pytest.raises(EncoderError, match="cannot be mixed"):
        Collection(path, make_dinov2("other", seed=1))
    Collection(path, moved).close()
    with Collection(path) as reopened:
        assert reopened.encoder.identity.name == str(moved)


def test_the_edge_of_a_wide_picture_counts(dinov2):
    plain = Image.new("RGB", (2000, 224), "grey")
    marked = plain.copy()
    marked.paste("red", (0, 0, 60, 224))
    first, second = load_encoder(str(dinov2)).encode([plain, marked])
    assert np.abs(first - second).max() > 0.01


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_half_precision_weights_are_read(siglip, pictures, cosines, dtype):
    before = load_encoder(str(siglip))
    expected = [*before.encode(pictures), before.encode_text("a fox")]
    del before  # Windows does not let a mapped file be replaced.
    rewrite_weights(siglip, lambda weights: {k: v.astype(dtype) for k, v in weights.items()})
    after = load_encoder(str(siglip))
    assert cosines([*after.encode(pictures), after.encode_text("a fox")], expected).min() > 0.999


def test_shards_of_a_fine_tuned_classifier_are_read(dinov2, pictures):
    expected = load_encoder(str(dinov2)).encode(pictures)
    weights = {f"dinov2.{k}": v for k, v in load_file(dinov2 / "model.safetensors").items()}
    (dinov2 / "model.safetensors").unlink()
    shard_of = {name: f"model-{i % 2}.safetensors" for i, name in enumerate(weights)}
    for shard in set(shard_of.values()):
        save_file({k: v for k, v in weights.items() if shard_of[k] == shard}, dinov2 / shard)
    (dinov2 / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shard_of}))
    np.testing.assert_array_equal(load_encoder(str(dinov2)).encode(pictures), expected)


def test_tokenizer_json_serves_where_it_is_the_only_tokenizer(siglip):
    (siglip / "spiece.model").unlink()
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({"a": 0, "fox": 1, "</s>": 2}))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.enable_padding(length=9)
    tokenizer.save(str(siglip / "tokenizer.json"))
    assert Tokenizer(find_checkpoint(str(siglip), None)).ids("A fox!") == [0, 1] + [2] * 30


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "spiece.model"])
@pytest.mark.parametrize("fault", ["missing", "truncated"])
def test_a_faulty_file_is_named(siglip, name, fault):
    path = siglip / name
    if fault == "missing":
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[:99])
    with pytest.raises(EncoderError, match=name):
        load_encoder(str(siglip)).encode_text("a fox")


def test_a_folder_with_a_gap_gets_no_identity(dinov2):
    (dinov2 / "preprocessor_config.json").unlink()
    with pytest.raises(EncoderError, match=r"has no preprocessor_config\.json"):
        load_encoder(str(dinov2))


def test_a_missing_tensor_is_named(dinov2):
    rewrite_weights(dinov2, lambda weights: {k: v for k, v in weights.items() if "cls" not in k})
    with pytest.raises(EncoderError, match=r"lack embeddings\.cls_token"):
        load_encoder(str(dinov2)).load()


@pytest.mark.parametrize("name", ["siglip3", "", "/no/such/folder", "~nobody-at-all/model"])
def test_an_unknown_name_lists_the_choices(name):
    with pytest.raises(NotFoundError, match="siglip2, dinov2"):
        load_encoder(name)


def test_a_recorded_revision_cannot_name_a_path():
    with pytest.raises(EncoderError, match="not the hash"):
        load_encoder("dinov2", "../../elsewhere")


def test_an_unknown_runtime_lists_the_choices(monkeypatch):
    monkeypatch.setenv("RAREFIND_RUNTIME", "cuda")
    with pytest.raises(EncoderError, match="auto, onnx"):
        load_encoder("dinov2")


def test_another_family_asks_for_the_torch_extra(dinov2, monkeypatch):
    (dinov2 / "config.json").write_text('{"model_type": "vit"}')
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(EncoderError, match=r'pip install "\.\[torch\]"'):
        load_encoder(str(dinov2))
