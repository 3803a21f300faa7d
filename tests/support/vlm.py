"""A tiny vision-language model for the tests that run one locally."""

import torch


def save_random_vlm(directory, seed=0):
    """Save a model with SmolVLM's architecture and random weights. Return its path as a string."""
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers

    torch.manual_seed(seed)
    tokens = ["?", "<image>", *(f"w{index}" for index in range(60))]
    tokenizer = Tokenizer(models.WordLevel({token: index for index, token in enumerate(tokens)}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    image_size = {"longest_edge": 32}
    transformers.Idefics3Processor(
        transformers.Idefics3ImageProcessorPil(size=image_size, max_image_size=image_size),
        transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="?"),
        image_seq_len=4,
        chat_template="{% for part in messages[0].content %}{{ part.text or '<image>' }}{% endfor %}",
    ).save_pretrained(directory)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.Idefics3Config(
        vision_config={**sizes, "image_size": 32, "patch_size": 8},
        text_config={**sizes, "model_type": "llama", "vocab_size": 70, "initializer_range": 1.0, "pad_token_id": 0},
        image_token_id=1,
        pad_token_id=0,
    )
    transformers.Idefics3ForConditionalGeneration(config).save_pretrained(directory)
    return str(directory)
