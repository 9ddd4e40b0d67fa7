// The sum overflows for the largest int, which C leaves undefined.
int grows(int x) { return x + 1 > x; }
