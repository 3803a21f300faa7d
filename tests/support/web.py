"""A small dataset with images and labels that need escaping, and helpers that serve it on a loopback address."""

import shutil
import threading
from contextlib import closing, contextmanager

from PIL import ExifTags, Image

from kvqa_build import Dataset
from kvqa_build.progress import Progress
from kvqa_build.web.app_state import AppState
from kvqa_build.web.server import create_server, open_listening_socket
from tests.support.catalogue import crawl_records, make_film_records
from tests.support.files import write_csv
from tests.support.images import encode_image, make_jpeg, make_test_image, write_files

# The titles determine the question ids, and therefore the review sample that the browser tests expect.
MARKUP_TITLE = '<script>window.broken = 1</script><img src=x onerror="window.broken = 1">'
FORMULA_TITLE = "=1+1"
TIFF_TITLE = "Élan Scanned"  # Its image is a TIFF file.
ROTATED_TITLE = "Zebra Turned"  # Its image has an EXIF orientation.
_SPECIAL_TITLES = [MARKUP_TITLE, FORMULA_TITLE, TIFF_TITLE, ROTATED_TITLE]
FILM_RECORDS = [
    record | {"title": _SPECIAL_TITLES[index]} if index < len(_SPECIAL_TITLES) else record
    for index, record in enumerate(make_film_records(60))
]
ILLEGIBLE_TITLES = sorted(record["title"] for record in FILM_RECORDS[-30:])
_OCR_BOX_PIXELS = {"left": 12, "top": 18, "right": 60, "bottom": 45}  # in an image of 120 by 180 pixels
_EXIF_ROTATE_90_CLOCKWISE = 6


def build_poster_dataset(parent_directory):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = _EXIF_ROTATE_90_CLOCKWISE
    special_images = {
        TIFF_TITLE: encode_image(make_test_image(1), "TIFF"),
        ROTATED_TITLE: encode_image(make_test_image(2, (180, 120)), exif=exif),
    }
    image_files = {}
    ocr_words = []
    for record in FILM_RECORDS:
        file_name, title = f"{record['imdb_id']}.jpg", record["title"]
        image_files[file_name] = special_images.get(title) or make_jpeg(title)
        ocr_words.append({"image": file_name, "text": "zzz" if title in ILLEGIBLE_TITLES else title, **_OCR_BOX_PIXELS})
    dataset = Dataset(parent_directory / "posters")
    crawl_records(dataset, "movie", FILM_RECORDS)
    dataset.images(write_files(parent_directory / "files", image_files))
    dataset.read(ocr=write_csv(parent_directory / "words.csv", ocr_words))
    dataset.split(ratios=(50, 0, 50))
    dataset.baseline("lookup")
    return dataset


def copy_dataset(dataset, parent_directory):
    return Dataset(shutil.copytree(dataset.path, parent_directory / dataset.path.name))


def open_app_state(dataset):
    return closing(AppState(dataset.path, threads=1, progress=Progress()))


@contextmanager
def run_web_server(dataset):
    """Serve `dataset` in a background thread, and yield the URL."""
    with open_listening_socket("127.0.0.1", 0) as listening_socket, open_app_state(dataset) as state:
        server, url = create_server(state, listening_socket)
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        try:
            yield url
        finally:
            server.shutdown()
