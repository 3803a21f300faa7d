"""Exporting paraphrasing tasks."""

import shutil
import subprocess

import pytest

from kvqa_build import KvqaError
from tests.support.catalogue import crawl_records, make_film_records
from tests.support.paraphrases import append_please, export_task_rows
from tests.support.results import read_rows


def convert_with_libreoffice(paths, output_format, output_directory, *options):
    profile_uri = (output_directory.parent / "profile").as_uri()
    command = ["soffice", f"-env:UserInstallation={profile_uri}", "--headless", "--convert-to", output_format]
    subprocess.run([*command, "--outdir", output_directory, *options, *paths], check=True, capture_output=True)
    return sorted(output_directory.iterdir())


def test_export_rejects_existing_file_and_wrong_suffix(films, completed_tasks_path, tmp_path):
    with pytest.raises(KvqaError, match="already exists"):
        films.paraphrase_export(completed_tasks_path)
    with pytest.raises(KvqaError, match=r"must end in \.json"):
        films.paraphrase_export(tmp_path / "label-studio.csv", format="label-studio")


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_tasks_round_trip_through_libreoffice(dataset, tmp_path):
    import openpyxl

    labels = ["=1+1", "<script>", "-2+3", "@Zoë"]
    records = [
        record | {"director": labels[index % len(labels)]} for index, record in enumerate(make_film_records(200))
    ]
    crawl_records(dataset, "movie", records)
    dataset.split()
    wordings_path, questions_path = tmp_path / "wordings.csv", tmp_path / "questions.csv"
    tasks = export_task_rows(dataset, wordings_path) + export_task_rows(dataset, questions_path, sample=1000)
    assert {"'=1+1", "'-2+3", "'@Zoë"} & {task.get("value") for task in tasks}

    # The numbers in a CSV filter select the delimiter (44 is a comma, 59 a semicolon), the quote (34) and UTF-8 (76).
    workbook_paths = convert_with_libreoffice(
        [wordings_path, questions_path], "xlsx", tmp_path / "xlsx", "--infilter=CSV:44,34,76"
    )
    for path in workbook_paths:
        workbook = openpyxl.load_workbook(path)
        header, *rows = workbook.active.iter_rows()
        formula_cells = [cell for row in rows for cell in row if cell.data_type == "f"]
        assert formula_cells == []
        text_index = [cell.value for cell in header].index("text")
        for row in rows:
            row[-1].value = append_please(row[text_index].value)
        workbook.save(path)

    csv_paths = convert_with_libreoffice(workbook_paths, "csv:Text - txt - csv (StarCalc):59,34,76", tmp_path / "csv")
    result = dataset.paraphrase_import(csv_paths, rate=1)
    assert (result.accepted, result.rejected) == (136, {})
    ods_paths = convert_with_libreoffice(workbook_paths, "ods", tmp_path / "ods")
    assert dataset.paraphrase_import(ods_paths).known == len(tasks)
    texts = " ".join(question["question"] for question in read_rows(dataset, "questions") if question["paraphrased"])
    assert [label for label in labels if f" {label} " not in texts] == []
    assert "<script>" not in dataset.audit().report.read_text()
