from kvqa_build.ocr.passes import OCR_PASSES


def test_cache_keys_match_existing_ocr_caches():
    assert [ocr_pass.format_cache_key() for ocr_pass in OCR_PASSES] == [
        "Look(zooms=((1, 1),), faintest=0.3)",
        "Look(zooms=((1.5, 1.5), (0.35, 0.6)), faintest=0.25)",
    ]
