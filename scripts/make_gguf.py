"""Download SmolLM2-135M-Instruct and write it as a half-precision GGUF file, without PyTorch.

Usage: make_gguf.py OUT.gguf
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  (registers bfloat16 with NumPy)
import numpy as np
from huggingface_hub import snapshot_download
from safetensors import safe_open

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def describe(writer, config):
    settings = {
        writer.add_context_length: "max_position_embeddings",
        writer.add_embedding_length: "hidden_size",
        writer.add_block_count: "num_hidden_layers",
        writer.add_feed_forward_length: "intermediate_size",
        writer.add_head_count: "num_attention_heads",
        writer.add_head_count_kv: "num_key_value_heads",
        writer.add_layer_norm_rms_eps: "rms_norm_eps",
        writer.add_rope_freq_base: "rope_theta",
    }
    for add, key in settings.items():
        add(config[key])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)


def add_tokenizer(writer, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    control = {token["id"] for token in tokenizer["added_tokens"] if token["special"]}
    ids = range(len(by_id))
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([by_id[number] for number in ids])
    writer.add_token_types([gguf.TokenType["CONTROL" if number in control else "NORMAL"] for number in ids])
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def add_weights(writer, folder, config):
    layout = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head = config["hidden_size"] // config["num_attention_heads"]
    # Transformers rotates dimension i of a head with i + head/2; llama.cpp rotates neighbours.
    interleaved = np.arange(head).reshape(2, -1).T.ravel()
    with safe_open(folder / "model.safetensors", framework="numpy") as file:
        for name in file.offset_keys():
            weights = file.get_tensor(name).astype(np.float32)
            if name.endswith(("q_proj.weight", "k_proj.weight")):
                weights = weights[np.add.outer(np.arange(0, len(weights), head), interleaved).ravel()]
            precision = np.float16 if weights.ndim > 1 else np.float32
            writer.add_tensor(layout[name.removesuffix(".weight")] + ".weight", weights.astype(precision))


def main(target):
    folder = Path(snapshot_download(MODEL, allow_patterns=["*.json", "merges.txt", "model.safetensors"]))
    config = json.loads((folder / "config.json").read_bytes())
    partial = target.with_suffix(".partial")
    writer = gguf.GGUFWriter(partial, "llama")
    describe(writer, config)
    add_tokenizer(writer, folder)
    add_weights(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.replace(target)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
