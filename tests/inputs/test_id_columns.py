from kvqa_build.inputs.id_columns import IdColumnResolver
from kvqa_build.inputs.tables import TextTable


def test_resolver_finds_default_catalogue_and_untyped_columns():
    resolver = IdColumnResolver({"imdb": ("Const",)})
    columns = resolver.find_columns(TextTable(["title", "const", "Wikidata ID", "id"], iter(())))
    assert (columns.typed, columns.untyped) == ([("wikidata", 2), ("imdb", 1)], [3])
    assert columns.extract_typed_ids(["Dusk", "85244", "Q5", "7"]) == ["wikidata:Q5", "imdb:tt0085244"]
    assert not resolver.find_columns(TextTable(["title"], iter(())))
