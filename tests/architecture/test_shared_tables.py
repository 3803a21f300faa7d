"""A module may use its own tables, the stored tables, and the tables that a `tables.py` declares."""

from importlib import import_module

import pytest

from kvqa_build.engine.tables import SharedTable
from kvqa_build.storage import schemas
from tests.architecture.layers import PACKAGE_ROOT, PACKAGES, get_importable_packages, list_modules
from tests.architecture.table_usage import scan_table_usage

STORED_TABLES = {value.name for value in vars(schemas).values() if isinstance(value, schemas.StoredTable)}
STORED_TABLES |= set(schemas.SPLIT_FILES)


def find_declarations(package):
    """Map the name of each `SharedTable` constant that `package` can import to the name of its table."""
    declarations = {}
    for importable_package in [*sorted(get_importable_packages(package)), package]:
        for path in list_modules(importable_package):
            if path.name == "tables.py":
                module = import_module(".".join(path.relative_to(PACKAGE_ROOT.parent).with_suffix("").parts))
                constants = vars(module).items()
                declarations |= {name: value.name for name, value in constants if isinstance(value, SharedTable)}
    return declarations


def find_violations(source, declarations, *, is_stage_module=False):
    usage = scan_table_usage(source, declarations)
    declared = set(declarations.values())
    created = usage.created_by_name | usage.created_by_declaration
    droppable = created | declared if is_stage_module else created
    return [
        *(f"reads undeclared {name}" for name in sorted(usage.read - created - declared - STORED_TABLES)),
        *(f"drops foreign {name}" for name in sorted(usage.dropped - droppable)),
        *(f"creates {name} without its declaration" for name in sorted(usage.created_by_name & declared)),
    ]


@pytest.mark.parametrize("package", PACKAGES)
def test_modules_use_only_own_or_declared_tables(package):
    declarations = find_declarations(package)
    violations = [
        f"{path.relative_to(PACKAGE_ROOT)}: {violation}"
        for path in list_modules(package)
        for violation in find_violations(path.read_text("utf-8"), declarations, is_stage_module=path.name == "stage.py")
    ]
    assert not violations, "\n".join(violations)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('db.execute("FROM facts JOIN shared USING (id)")', []),
        ('db.create_table_as("own", "FROM facts"); db.execute("FROM own"); db.drop_tables("own")', []),
        ('db.execute("WITH local AS (FROM facts) FROM local")', []),
        ("db.create_view(SHARED, query); db.drop_tables(SHARED)", []),
        ('db.execute(f"SELECT {column} FROM facts JOIN other USING (id)")', ["reads undeclared other"]),
        ('db.create_table_as("other", "FROM other WHERE id > 0")', ["reads undeclared other"]),
        ('find_groups(db, images_table="other", output_table="own")', ["reads undeclared other"]),
        ('db.drop_tables("other", SHARED)', ["drops foreign other", "drops foreign shared"]),
        ('db.execute("CREATE TABLE shared AS FROM facts")', ["creates shared without its declaration"]),
    ],
)
def test_scanner_reports_each_kind_of_violation(source, expected):
    assert find_violations(source, {"SHARED": "shared"}) == expected
