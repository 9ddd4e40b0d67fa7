CC = clang
CFLAGS = -O2

test: grows.o main.o
	$(CC) -o $@ $^

clean:
	rm -f test *.o
