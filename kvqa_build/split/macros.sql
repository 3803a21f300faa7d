-- Systematic sampling: if `sample_size` of `row_count` rows are selected at even intervals, this many of them are among
-- the first `prefix_length` rows.
CREATE OR REPLACE MACRO count_sampled(prefix_length, sample_size, row_count) AS
    (prefix_length * sample_size + row_count // 2) // greatest(row_count, 1);

-- Whether that sample contains the row at `row_rank`, which starts at 1.
CREATE OR REPLACE MACRO is_sampled(row_rank, sample_size, row_count) AS
    count_sampled(row_rank, sample_size, row_count) <> count_sampled(row_rank - 1, sample_size, row_count);
