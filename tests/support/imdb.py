"""Write synthetic IMDb files."""

import gzip

IMDB_HEADERS = {
    "title.basics": "tconst titleType primaryTitle originalTitle isAdult startYear endYear runtimeMinutes genres",
    "title.crew": "tconst directors writers",
    "title.principals": "tconst ordering nconst category job characters",
    "name.basics": "nconst primaryName birthYear deathYear primaryProfession knownForTitles",
}


def write_imdb(directory, **records_by_file):
    """Write one file for each keyword: `title_basics=[{"tconst": ...}]` becomes `title.basics.tsv.gz`.

    A column that a record omits is null.
    """
    directory.mkdir(exist_ok=True)
    for keyword, records in records_by_file.items():
        file_stem = keyword.replace("_", ".")
        columns = IMDB_HEADERS[file_stem].split()
        rows = [columns, *([str(record.get(column, "\\N")) for column in columns] for record in records)]
        text = "".join("\t".join(row) + "\n" for row in rows)
        (directory / f"{file_stem}.tsv.gz").write_bytes(gzip.compress(text.encode()))
    return directory
