// Exits with 0 if the sum in `grows` wraps, as it does without optimisation.
int grows(int x);

int main(void) { return grows(2147483647); }
