// A wide load whose word runs from one struct into the next must see a store to that one's first field.
#include "compare.h"

struct Rgb { unsigned char a, b, c; };
struct Shorts { unsigned short a, b, c; };
struct Five { unsigned char a, b, c, d, e; };
struct Three { unsigned a, b, c; };

// `same` is `items`, but the compiler cannot know.
#define RELOADING(name, Item)                                   \
  __global__ void name(PARAMETERS) {                            \
    Item *items = (Item*)out, *same = items + (n >> 20);        \
    const int i = ID;                                           \
    Item before = items[i];                                     \
    ++same[i].a;                                                \
    Item after = items[i];                                      \
    items[i].b = before.a + before.b + before.c + 3 * after.a;  \
  }

RELOADING(three_bytes, Rgb)
RELOADING(three_shorts, Shorts)
RELOADING(five_bytes, Five)
RELOADING(three_words, Three)

int main() {
  COMPARE(three_bytes);
  COMPARE(three_shorts);
  COMPARE(five_bytes);
  COMPARE(three_words);
  return finish();
}
