/* What only a C program can do with FREIA. It is valid C99 and C++. */
#include <freia.h>
#include <smil-freia.h>
#include <stdlib.h>
#include <string.h>

#include "freiaExtendedOpenMorpho.h"

#define CHECK(condition)               \
  do {                                 \
    if (!(condition)) {                \
      FREIA_ERROR("%s\n", #condition); \
      exit(1);                         \
    }                                  \
  } while (0)

static char calls[8];
static void start_a(int argc, char** argv) { strcat(calls, argc > 0 && argv[0] ? "a" : "?"); }
static void start_b(int argc, char** argv) { strcat(calls, argc > 0 && argv[0] ? "b" : "?"); }
static void stop_a(void) { strcat(calls, "A"); }
static void stop_b(void) { strcat(calls, "B"); }

static void hooks(int argc, char** argv) {
  CHECK(freia_register_init_shutdown("a", start_a, stop_a) == 0);
  CHECK(freia_register_init_shutdown("none", NULL, NULL) == 0);
  CHECK(freia_register_init_shutdown("b", start_b, stop_b) == 0);
  freia_initialize(argc, argv);
  freia_shutdown();
  CHECK(strcmp(calls, "abBA") == 0);
}

static void images_on_the_stack(void) {
  int16_t pixels[12] = {0}, packed[4] = {1, -2, 3, 4};
  freia_ptr rows[3];
  freia_data2d image, link;
  uint32_t x, y, width, height;
  CHECK(freia_common_init_data(&image, pixels, rows, 16, 4, 3) == FREIA_OK &&
        rows[2] == pixels + 8);
  CHECK(freia_common_set_wa(&image, 1, 1, 2, 2) == FREIA_OK);
  CHECK(freia_common_init_data_link(&link, &image) == FREIA_OK);
  CHECK(freia_common_import_int16_t(&link, packed) == FREIA_OK && pixels[6] == -2 &&
        pixels[9] == 3);
  CHECK(freia_common_import_uint8_t(&link, packed) == FREIA_SIZE_ERROR);
  CHECK(freia_common_print_data(&link) == FREIA_OK);
  CHECK(freia_common_get(&link, 1, 0) == -2 && freia_common_getb(&link, -1, 0, 9) == 9);
  CHECK(freia_common_getu_int16_t(&link, -1, 2) == 3 && freia_common_protect_coord(-4, 3) == 2);
  freia_common_setb(&link, 2, 0, 5);
  freia_common_setu(&link, 2, 0, 65536 + 6);
  CHECK(freia_common_export(packed, &image) == FREIA_OK && packed[1] == 6 && pixels[7] == 0);

  CHECK(freia_common_reset_wa(&link) == FREIA_OK);
  CHECK(freia_common_get_wa(&link, &x, &y, &width, &height) == FREIA_OK && x + y == 0 &&
        width == 4);
  CHECK(freia_common_check_image_size_compat(&image, &link, &image, NULL));
  CHECK(freia_common_check_image_bpp_compat(&image, &link, NULL));
  CHECK(!freia_common_check_image_window_compat(&image, &image, &link, NULL));
  CHECK(freia_common_check_value_compat(2, 2) && !freia_common_check_image_not_null(NULL));
}

static void images_on_the_heap(void) {
  freia_data2d own, *image = freia_common_create_data(8, 300, 300);
  freia_data2d* link = freia_common_create_data_link(image);
  int32_t volume;
  freia_common_set_uint8_t(link, 299, 0, 1);
  CHECK(freia_cipo_dilate_generic_8c(image, link, SMILTOFREIA_CROSSSE, 2) == FREIA_OK);
  CHECK(freia_aipo_global_vol(image, &volume) == FREIA_OK && volume == 6);
  CHECK(freia_common_destruct_data_link(link) == FREIA_OK);
  CHECK(freia_common_destruct_data(image) == FREIA_OK);

  image = freia_common_create_data(8, 300, 300); /* in the same memory */
  CHECK(freia_aipo_global_vol(image, &volume) == FREIA_OK && volume == 0);
  CHECK(freia_common_destruct_data(image) == FREIA_OK);

  freia_common_init_data(&own, freia_common_alloc(4), (freia_ptr*)malloc(2 * sizeof(freia_ptr)), 8,
                         2, 2);
  CHECK(freia_common_destruct_buffer(&own) == FREIA_OK);
  CHECK(freia_aipo_not(&own, &own) == FREIA_NULL_PARAM);
}

static void bad_arguments(void) {
  freia_data2d* image = freia_common_create_data(8, 2, 2);
  freia_dataio never_opened;
  int32_t value;
  memset(&never_opened, 0x55, sizeof never_opened);
  never_opened.isinput = true;
  CHECK(freia_common_create_data(32, 1, 1) == NULL && freia_common_create_data_link(NULL) == NULL);
  CHECK(freia_common_create_data(8, 0xffffffff, 1) == NULL);
  CHECK(freia_aipo_add(image, image, NULL) == FREIA_NULL_PARAM);
  CHECK(freia_cipo_open(NULL, image, 8, 1) == FREIA_NULL_PARAM);
  CHECK(freia_aipo_erode_8c(image, image, NULL) == FREIA_NULL_PARAM);
  CHECK(freia_aipo_convolution(image, image, NULL, 3, 3) == FREIA_NULL_PARAM);
  CHECK(freia_aipo_global_min(image, NULL) == FREIA_NULL_PARAM);
  CHECK(freia_aipo_global_max_coord(image, &value, NULL, NULL) == FREIA_NULL_PARAM);
  CHECK(freia_common_export(NULL, image) == FREIA_NULL_PARAM);
  CHECK(freia_common_destruct_data(NULL) == FREIA_NULL_PARAM);
  CHECK(freia_common_open_input(NULL, 0) == FREIA_NULL_PARAM);
  CHECK(freia_common_rx_image(image, &never_opened) == FREIA_TRANSMIT_ERROR);
  CHECK(freia_common_close_input(&never_opened) == FREIA_OK);
  CHECK(freia_common_open_input_file(&never_opened, NULL) == FREIA_NULL_PARAM);
  freia_ecipo_distance(NULL, image, 8);
  image->widthWa = 3;
  CHECK(freia_aipo_not(image, image) == FREIA_SIZE_ERROR);
  freia_common_destruct_data(image);
}

static void files(const char* name) {
  freia_data2d *sent = freia_common_create_data(16, 9, 4),
               *received = freia_common_create_data(16, 9, 4);
  freia_dataio io;
  uint32_t difference;
  freia_common_draw_disc(sent, 4, 2, 2, 300);
  CHECK(freia_common_open_output_file(&io, name, 9, 4, 16) == FREIA_OK);
  CHECK((freia_aipo_tx_image(sent, &io) | freia_aipo_close_output(&io)) == FREIA_OK);
  CHECK(freia_common_open_input_file(&io, name) == FREIA_OK && io.framebpp == 16);
  CHECK(freia_aipo_rx_image(received, &io) == FREIA_OK);
  CHECK(freia_aipo_rx_image(received, &io) == FREIA_TRANSMIT_ERROR);
  CHECK(freia_aipo_global_sad(sent, received, &difference) == FREIA_OK && difference == 0);
  /* A file that the program wrote itself is not one of its inputs. */
  CHECK(freia_common_close_input(&io) == FREIA_OK);
  CHECK(freia_common_open_output_file(&io, name, 9, 4, 16) == FREIA_OK);
  CHECK((freia_common_tx_image(sent, &io) | freia_common_close_output(&io)) == FREIA_OK);
  freia_common_destruct_data(sent);
  freia_common_destruct_data(received);
}

int main(int argc, char** argv) {
  hooks(argc, argv);
  images_on_the_stack();
  images_on_the_heap();
  bad_arguments();
  files("%s.pgm");
  files(argc > 1 ? argv[1] : "%n.png");
  return 0;
}
