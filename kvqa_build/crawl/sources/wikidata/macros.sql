-- Macros for the JSON entities of a Wikidata dump.

-- Dumps from before 2016 have only the numeric id of an item.
CREATE MACRO get_item_id(value) AS 'wikidata:' || coalesce(value.id, 'Q' || value."numeric-id");

CREATE MACRO get_item_ids(statements) AS [
    get_item_id(item.mainsnak.datavalue.value) FOR item IN statements IF item.rank IS DISTINCT FROM 'deprecated'];

-- A snak is Wikibase's term for a property with its value. An unknown value counts as a value.
CREATE MACRO has_snak_value(snaks) AS coalesce(list_bool_or([snak.snaktype <> 'novalue' FOR snak IN snaks]), false);
