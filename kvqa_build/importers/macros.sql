CREATE MACRO is_yes_or_no(answer) AS lower(trim(answer)) IN ('yes', 'no');
