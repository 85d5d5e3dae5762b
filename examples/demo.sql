-- Enough work to make sqlite3 allocate some tens of thousands of blocks.
create table squares(n integer primary key, text_value text);
with recursive counter(n) as (select 1 union all select n + 1 from counter where n < 5000)
insert into squares select n, printf('%d', n * n) from counter;
create index by_text on squares(text_value);
select count(*) || ' rows' from squares;
