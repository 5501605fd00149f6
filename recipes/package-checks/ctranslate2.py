"""CTranslate2 runs a language model of one layer. The layer adds nothing, so the logits are known."""

import ctypes
import re
from pathlib import Path

WIDTH, TOKENS = 16, ["<unk>", "<s>", "</s>", "a", "b", "c", "d", "e"]


def run(trial):
    import ctranslate2
    import numpy

    trial.loaded(ctranslate2.__version__)
    trial.does_not_train()
    for library in Path(ctranslate2.__file__).parent.with_suffix(".libs").glob("libctranslate2*"):
        for name in set(re.findall(rb"libcublas\.so\.[0-9]+", library.read_bytes())):
            ctypes.CDLL(name.decode())  # CTranslate2 opens it only at its first product on a GPU.
    embeddings, projection = numpy.random.RandomState(0).randn(2, len(TOKENS), WIDTH).astype("float32")
    save_model(ctranslate2, numpy, embeddings, projection, Path("ctranslate2-model"))
    generator = ctranslate2.Generator("ctranslate2-model", device="cuda" if trial.on_gpu else "cpu")
    (result,) = generator.score_batch([TOKENS[3:]])
    trial.ran_on(generator.device, is_gpu=generator.device == "cuda")
    inputs = embeddings[3:-1]
    logits = (inputs - inputs.mean(1, keepdims=True)) / inputs.std(1, keepdims=True) @ projection.T
    scores = logits - numpy.log(numpy.exp(logits).sum(1, keepdims=True))
    expected = [float(row[following]) for following, row in enumerate(scores, 4)]
    trial.compare("The score of each next token", result.log_probs, expected, 0.01)


def save_model(ctranslate2, numpy, embeddings, projection, folder):
    model = ctranslate2.specs.TransformerDecoderModelSpec.from_config(num_layers=1, num_heads=1)
    decoder, (layer,) = model.decoder, model.decoder.layer
    decoder.embeddings.weight, decoder.projection.weight = embeddings, projection
    decoder.scale_embeddings = False
    decoder.position_encodings.encodings = numpy.zeros((len(TOKENS), WIDTH), "float32")
    for norm in (decoder.layer_norm, layer.self_attention.layer_norm, layer.ffn.layer_norm):
        norm.gamma, norm.beta = numpy.ones(WIDTH, "float32"), numpy.zeros(WIDTH, "float32")
    products = (*layer.self_attention.linear, layer.ffn.linear_0, layer.ffn.linear_1)
    for product, rows in zip(products, (3 * WIDTH, WIDTH, WIDTH, WIDTH)):
        product.weight = numpy.zeros((rows, WIDTH), "float32")
    model.register_vocabulary(TOKENS)
    model.validate()
    model.optimize()
    folder.mkdir(exist_ok=True)
    model.save(str(folder))
