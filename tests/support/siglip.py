"""SigLIP models with random weights. Saving one requires the models extra."""

TINY_SIGLIP_SIZES = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}


def save_random_siglip(directory, **sizes):
    """Save a model and its processor, and return `directory`. Without `sizes`, it is as large as the base model."""
    import torch
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers

    torch.manual_seed(0)
    vocabulary = {word: index for index, word in enumerate(["_", "drama", "comedy", "horror"])}
    word_tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token="_"))
    word_tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=word_tokenizer, pad_token="_")
    transformers.SiglipProcessor(transformers.SiglipImageProcessor(), tokenizer).save_pretrained(directory)
    config = transformers.SiglipConfig(text_config=sizes, vision_config=sizes)
    transformers.SiglipModel(config).save_pretrained(directory)
    return directory
