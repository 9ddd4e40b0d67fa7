/* Links the plugin as a static or shared library, and calls it from main and from a destructor. */
void plugin_work(const char *name);

__attribute__((destructor)) static void at_unload(void) { plugin_work("destructor"); }

int main(void) {
    plugin_work("main");
    return 0;
}
