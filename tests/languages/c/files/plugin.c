// Uses files, clocks and random bytes through the C library, and prints only what any WASI host would give alike.

#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <tickwright.h>
#include <time.h>
#include <unistd.h>

static void show_file(const char *path) {
    char text[64] = "";
    FILE *file = fopen(path, "rb");
    if (!file) {
        printf("%s: %s\n", path, strerror(errno));
        return;
    }
    size_t length = fread(text, 1, 5, file);
    printf("%s: %zu bytes, `%s`, end %d\n", path, length, text, feof(file) != 0);
    fclose(file);
}

static void show_folder(const char *path) {
    struct dirent **entries;
    int count = scandir(path, &entries, NULL, alphasort);
    printf("%s:", path);
    for (int i = 0; i < count; i++) printf(" %s%s", entries[i]->d_name, entries[i]->d_type == DT_DIR ? "/" : "");
    printf(" (%s)\n", count < 0 ? strerror(errno) : "listed");
}

TW_SYSTEM(compare) {
    const char *files[] = {"assets/notes.txt", "/assets/./maps/../notes.txt", "assets//empty", "assets/none",
                           "assets/none/../notes.txt", "assets/notes.txt/x", "assets/notes.txt/", "notes.txt", "../assets/notes.txt"};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) show_file(files[i]);
    const char *folders[] = {"/", "assets", "assets/maps/", "assets/notes.txt", "assets/map"};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) show_folder(folders[i]);

    char text[8] = "";
    struct stat by_name, by_handle, other;
    int file = open("assets/notes.txt", O_RDONLY);
    printf("pread %zd", pread(file, text, 6, 6));
    printf(" `%s`, past the end %zd\n", text, pread(file, text, 1, 100));
    printf("end at %lld\n", (long long)(lseek)(file, 0, SEEK_END));
    stat("assets/notes.txt", &by_name);
    fstat(file, &by_handle);
    stat("assets/maps", &other);
    printf("size %lld, same %d, other %d, folder %d\n", (long long)by_name.st_size, by_name.st_ino == by_handle.st_ino,
           by_name.st_ino == other.st_ino, S_ISDIR(other.st_mode));
    printf("changes %d %d %d %d %d %d\n", write(file, "x", 1) < 0, fopen("assets/notes.txt", "a") == NULL,
           fopen("assets/new", "w") == NULL, mkdir("assets/new", 0700), unlink("assets/empty"), rename("assets/empty", "assets/x"));
    close(file);

    struct timespec before, after;
    clock_gettime(CLOCK_MONOTONIC, &before);
    usleep(3000);
    clock_gettime(CLOCK_MONOTONIC, &after);
    printf("slept %d\n", (after.tv_sec - before.tv_sec) * 1000000000 + after.tv_nsec - before.tv_nsec >= 3000000);
    unsigned char random[2][16];
    printf("random %d", getentropy(random[0], 16) + getentropy(random[1], 16));
    printf(", differs %d, input %d\n", memcmp(random[0], random[1], 16) != 0, getchar());
    fflush(stdout);
}

// What only this host promises: an order.
TW_SYSTEM(list) {
    DIR *folder = opendir("assets");
    fputs("in order:", stderr);
    for (struct dirent *entry; (entry = readdir(folder));) fprintf(stderr, " %s", entry->d_name);
    closedir(folder);
    fputs("\n", stderr);
}
