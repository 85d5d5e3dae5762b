# Prints how many blocks are live at each snapshot's mark, from the CSV of litl_print.
/heap_snapshot/ { print live; next }
$7 != "malloc" { next }
$5 == "alloc" { live++ }
$5 == "free" { live-- }
