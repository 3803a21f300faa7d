"""Build synthetic entries of the Name Suggestion Index."""


def make_nsi_entry(brand_name, item_id, region_code="001", **tags):
    """The default `region_code` denotes the whole world."""
    return {
        "id": brand_name.lower(),
        "locationSet": {"include": [region_code]},
        "tags": {"brand": brand_name, "brand:wikidata": item_id, **tags},
    }
