<?php
// Takes, grows, shrinks and gives back segments, and says after each step how much PHP holds.

// PHP maps a file to copy it to the output, which marks the step in the trace.
function step() {
    ob_start(fn() => '');
    readfile('marker');
    ob_end_clean();
    echo memory_get_usage(true), "\n";
}

file_put_contents('marker', str_repeat('m', 12345));
step();
$large = str_repeat('x', 9 << 20);
step();
$large .= str_repeat('y', 1 << 20);
step();
for ($i = 0; $i < 5000; $i++)
    $small[] = str_repeat('z', 2000);
step();
unset($large);
step();
