-- Macros of the export. The table `release_secret` must exist.

-- An original image id is a hash of the anchor and the image's bytes, so trying every anchor would reveal the anchor.
CREATE MACRO obfuscate_image_id(image_id) AS 'i' || compute_id_hash((FROM release_secret) || image_id);

-- `upper_id` is exclusive, and is NULL for a range without an upper bound.
CREATE MACRO is_in_id_range(id, lower_id, upper_id) AS id >= lower_id AND (upper_id IS NULL OR id < upper_id);
