/* Python's numbers and text in C. Only for generated code. An int has 64 bits, and `line` is the
   script's, for the message if the program must stop. */
#ifndef SMIL_PYTHON_H
#define SMIL_PYTHON_H

#include "smil-program.h"

/* ---- Integers ---- */

SMIL_STOPS void py_outgrown_(int line) {
  smil_fail(line, "OverflowError", "an integer has outgrown 64 bits");
}
SMIL_STOPS void py_by_zero_(int line) { smil_fail(line, "ZeroDivisionError", "division by zero"); }

static inline long long py_add(long long a, long long b, int line) {
  if (__builtin_add_overflow(a, b, &a)) py_outgrown_(line);
  return a;
}

static inline long long py_subtract(long long a, long long b, int line) {
  if (__builtin_sub_overflow(a, b, &a)) py_outgrown_(line);
  return a;
}

static inline long long py_multiply(long long a, long long b, int line) {
  if (__builtin_mul_overflow(a, b, &a)) py_outgrown_(line);
  return a;
}

static inline long long py_floor_divide(long long a, long long b, int line) {
  if (b == 0) py_by_zero_(line);
  if (b == -1) return py_subtract(0, a, line);
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static inline long long py_modulo(long long a, long long b, int line) {
  if (b == 0) py_by_zero_(line);
  const long long rest = b == -1 ? 0 : a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static inline long long py_power(long long base, long long exponent, int line) {
  long long result = 1;
  if (exponent < 0)
    smil_fail(line, "ValueError", "a negative power of an int is a float; write the base as one");
  for (; exponent > 0; exponent /= 2) {
    if (exponent & 1) result = py_multiply(result, base, line);
    if (exponent > 1) base = py_multiply(base, base, line);
  }
  return result;
}

static inline long long py_shift_right(long long a, long long count, int line) {
  if (count < 0) smil_fail(line, "ValueError", "negative shift count");
  return a >> (count < 63 ? count : 63);
}

static inline long long py_shift_left(long long a, long long count, int line) {
  const long long result =
      0 <= count && count < 64 ? (long long)((unsigned long long)a << count) : 0;
  if (py_shift_right(result, count, line) != a) py_outgrown_(line);
  return result;
}

/* Returns the next number of a range, or its end. */
static inline long long py_advance(long long number, long long step, long long stop) {
  return __builtin_add_overflow(number, step, &number) ? stop : number;
}

/* The quotient is rounded once, also where a double cannot hold the operands. */
static inline double py_divide_ints(long long a, long long b, int line) {
  __extension__ typedef unsigned __int128 wide;
  const unsigned long long top = a < 0 ? -(unsigned long long)a : (unsigned long long)a;
  const unsigned long long bottom = b < 0 ? -(unsigned long long)b : (unsigned long long)b;
  if (b == 0) py_by_zero_(line);
  if ((top | bottom) >> 53 == 0 || a == 0) return (double)a / (double)b;
  const int shift = 64 + __builtin_clzll(top);
  const wide scaled = (wide)top << shift;
  const double size = __builtin_ldexp((double)(scaled / bottom | (scaled % bottom != 0)), -shift);
  return (a < 0) != (b < 0) ? -size : size;
}

/* ---- Floats ---- */

static inline double py_divide(double a, double b, int line) {
  if (b == 0) py_by_zero_(line);
  return a / b;
}

static inline double py_modulo_real(double a, double b, int line) {
  if (b == 0) py_by_zero_(line);
  const double rest = __builtin_fmod(a, b);
  return rest == 0 ? __builtin_copysign(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

static inline double py_floor_divide_real(double a, double b, int line) {
  if (b == 0) py_by_zero_(line);
  const double rest = __builtin_fmod(a, b);
  const double nearly = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0));
  const double whole = __builtin_floor(nearly);
  if (nearly == 0) return __builtin_copysign(0, a / b);
  return nearly - whole > 0.5 ? whole + 1 : whole;
}

static inline double py_power_real(double base, double exponent, int line) {
  volatile const double opaque = exponent; /* or the compiler would round x ** 2 in its own way */
  const double result = __builtin_pow(base, opaque);
  if (!__builtin_isfinite(exponent) || !__builtin_isfinite(base)) return result;
  if (base == 0 && exponent < 0) py_by_zero_(line);
  if (result != result) smil_fail(line, "ValueError", "the power is a complex number");
  if (!__builtin_isfinite(result)) smil_fail(line, "OverflowError", "the power is too large");
  return result;
}

static inline long long py_int(double value, int line) {
  if (value != value) smil_fail(line, "ValueError", "cannot convert float NaN to integer");
  if (!(-0x1p63 <= value && value < 0x1p63)) py_outgrown_(line);
  return (long long)value;
}

/* Checks a number that is an int on some paths and a float on others, and so is a double. */
static inline double py_either(double value, bool is_int, int line) {
  if (is_int && __builtin_fabs(value) >= 0x1p53) {
    smil_fail(line, "OverflowError", "a value that may be an int or a float has outgrown 53 bits");
  }
  return is_int ? value + 0.0 : value;
}

/* The result has the sign of the exact a - b. */
static inline double py_compare(long long a, double b) {
  return (double)a != b ? (double)a - b : b >= 0x1p63 ? -1 : (double)(a - (long long)b);
}

static inline double py_round_to(double value, long long digits, int line) {
  char text[700];
  if (digits < 0) smil_fail(line, "ValueError", "a compiled round() needs 0 or more digits");
  if (digits > 330 || !__builtin_isfinite(value)) return value;
  snprintf(text, sizeof text, "%.*f", (int)digits, value);
  return strtod(text, NULL);
}

/* printf would show the sign of a NaN. */
static inline double py_printable(double value) {
  return value != value ? __builtin_nan("") : value;
}

/* ---- Strings, in UTF-8. A variable holds a reference to one. ---- */

static inline void py_assign(const char** variable, const char* text) {
  smil_drop(*variable);
  *variable = text;
}

static inline void py_set(const char** variable, const char* text) {
  smil_keep(text);
  py_assign(variable, text);
}

static inline char* py_new_text_(const char* format, va_list values) {
  va_list again;
  va_copy(again, values);
  const size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
  va_end(again);
  char* const text = (char*)smil_own_(malloc(size), false);
  vsnprintf(text, size, format, values);
  return text;
}

__attribute__((format(printf, 2, 3))) static inline void py_format(const char** variable,
                                                                   const char* format, ...) {
  va_list values;
  va_start(values, format);
  const char* const text = py_new_text_(format, values);
  va_end(values);
  py_assign(variable, text);
}

#ifdef SMIL_HOSTED
__attribute__((format(printf, 2, 3))) static inline void py_print(int stream, const char* format,
                                                                  ...) {
  va_list values;
  va_start(values, format);
  const char* const text = py_new_text_(format, values);
  va_end(values);
  if (!smil_host_->write(smil_host_, stream, text)) smil_stop_("", 0, "");
  smil_drop(text);
}
#endif

static inline long long py_length(const char* text) {
  long long length = 0;
  for (; *text; ++text) length += (*text & 0xc0) != 0x80;
  return length;
}

static inline bool py_starts_with(const char* text, const char* start) {
  return strncmp(text, start, strlen(start)) == 0;
}

static inline bool py_ends_with(const char* text, const char* end) {
  return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static inline bool py_contains(const char* text, const char* part) {
  return strstr(text, part) != NULL;
}

static inline const char* py_argument(long long index, int line) {
  if (index < -smil_argc || index >= smil_argc)
    smil_fail(line, "IndexError", "the script needs more arguments");
  return smil_argv[index < 0 ? index + smil_argc : index];
}

static inline bool py_has_argument(long long first, long long end, const char* text) {
  while (first < end && strcmp(smil_argv[first], text) != 0) ++first;
  return first < end;
}

/* Returns a numeral without the spaces around it and the underscores between its digits. */
static inline char* py_numeral_(const char* text) {
  static const char spaces[] = " \t\n\v\f\r";
  char *const numeral = (char*)smil_own_(malloc(strlen(text) + 1), false), *end = numeral;
  for (const char* at = text + strspn(text, spaces); at[strspn(at, spaces)]; ++at) {
    const bool is_between_digits =
        at > text && '0' <= at[-1] && at[-1] <= '9' && '0' <= at[1] && at[1] <= '9';
    if (*at != '_' || !is_between_digits) *end++ = *at;
  }
  *end = 0;
  return numeral;
}

static inline long long py_parse_int(const char* text, int line) {
  const char *const numeral = py_numeral_(text),
                    *digit = *numeral == '-' || *numeral == '+' ? numeral + 1 : numeral;
  const int sign = *numeral == '-' ? -1 : 1;
  long long value = 0;
  if (!*digit || digit[strspn(digit, "0123456789")])
    smil_fail(line, "ValueError", "invalid literal for int(): '%s'", text);
  for (; *digit; ++digit) value = py_add(py_multiply(value, 10, line), sign * (*digit - '0'), line);
  smil_drop(numeral);
  return value;
}

static inline double py_parse_float(const char* text, int line) {
  char *const numeral = py_numeral_(text), *end;
  const double value = strtod(numeral, &end);
  if (end == numeral || *end || strpbrk(numeral, "xX("))
    smil_fail(line, "ValueError", "could not convert string to float: '%s'", text);
  smil_drop(numeral);
  return value;
}

/* ---- What printf cannot format. The compiler has checked the specification. ---- */

/* Writes as repr() for precision 0, and else that many digits, with a point or an exponent. */
static inline char* py_float_text_(char* text, double value, int precision) {
  if (!__builtin_isfinite(value))
    return strcpy(text, value != value ? "nan" : value < 0 ? "-inf" : "inf");
  sprintf(text, "%.*e", (precision ? precision : 17) - 1, value);
  for (int count = 1; count <= 17 && !precision; ++count) {
    sprintf(text, "%.*e", count - 1, value);
    if (strtod(text, NULL) == value) break;
    /* Just above a power of two, the nearest digits may miss although the next ones hit. */
    char* const last = strchr(text, 'e') - 1;
    if (*last != '9' && (++*last, strtod(text, NULL) == value)) break;
  }
  char *const start = *text == '-' ? text + 1 : text, *end = strchr(text, 'e');
  const int exponent = atoi(end + 1);
  if (start[1] == '.') memmove(start + 1, start + 2, (size_t)(--end - start));
  while (end > start + 1 && end[-1] == '0') --end;
  const bool is_fixed = -4 <= exponent && exponent < (precision ? precision - 1 : 16);
  const int zeros = is_fixed && exponent < 0 ? -exponent : 0,
            before = is_fixed && exponent > 0 ? exponent + 1 : 1;
  memmove(start + zeros, start, (size_t)(end - start));
  memset(start, '0', (size_t)zeros);
  for (end += zeros; is_fixed && end <= start + before;) *end++ = '0';
  if (end > start + before) {
    memmove(start + before + 1, start + before, (size_t)(end++ - start - before));
    start[before] = '.';
  }
  *end = 0;
  if (!is_fixed) sprintf(end, "e%+03d", exponent);
  return text;
}
#define py_repr(value) py_float_text_((char[40]){0}, value, 0)

/* [[fill]align][sign][#][0][width][grouping][.precision][type] */
typedef struct py_spec {
  char fill[5], align, sign, grouping, type;
  bool has_prefix;
  int width, precision;
} py_spec;

static inline char py_take_(const char** text, const char* choices) {
  return **text && strchr(choices, **text) ? *(*text)++ : 0;
}

static inline py_spec py_spec_(const char* text, char usual_align) {
  py_spec spec = {" ", 0, 0, 0, 0, false, 0, -1};
  char* end;
  size_t length = *text != 0;
  while ((text[length] & 0xc0) == 0x80) ++length;
  const bool has_fill = length && text[length] && strchr("<>=^", text[length]);
  if (has_fill) memcpy(spec.fill, text, length), text += length;
  spec.align = py_take_(&text, "<>=^");
  spec.sign = py_take_(&text, "+- ");
  spec.has_prefix = py_take_(&text, "#");
  if (!has_fill && py_take_(&text, "0"))
    *spec.fill = '0', usual_align = usual_align == '>' ? '=' : '<';
  if (!spec.align) spec.align = usual_align;
  spec.width = (int)strtol(text, &end, 10), text = end;
  spec.grouping = py_take_(&text, ",_");
  if (py_take_(&text, ".")) spec.precision = (int)strtol(text, &end, 10), text = end;
  spec.type = *text;
  return spec;
}

static inline void py_pad_(const char** variable, const py_spec* spec, const char* head,
                           const char* body, size_t bytes) {
  long long missing =
      spec->width - (long long)strlen(head) - py_length(body) + py_length(body + bytes);
  if (missing < 0) missing = 0;
  const long long before = spec->align == '<' ? 0 : spec->align == '^' ? missing / 2 : missing;
  char* const text =
      (char*)smil_own_(malloc(strlen(head) + bytes + 4 * (size_t)missing + 1), false);
  char* end = text + sprintf(text, "%s", spec->align == '=' ? head : "");
  for (long long count = 0; count < before; ++count) end += sprintf(end, "%s", spec->fill);
  end += sprintf(end, "%s%.*s", spec->align == '=' ? "" : head, (int)bytes, body);
  for (long long count = before; count < missing; ++count) end += sprintf(end, "%s", spec->fill);
  py_assign(variable, text);
}

/* `digits` of the body are grouped. */
static inline void py_number_(const char** variable, const py_spec* spec, bool is_negative,
                              const char* prefix, const char* body, size_t digits, size_t group) {
  const char sign[2] = {is_negative ? '-' : spec->sign == '-' ? 0 : spec->sign, 0};
  char head[4];
  snprintf(head, sizeof head, "%s%s", sign, prefix);
  const size_t size = 2 * strlen(body) + (size_t)spec->width + 3, rest = strlen(body + digits);
  char *const room = (char*)smil_own_(malloc(size), false), *const end = room + size - 1;
  char* at = strcpy(end - rest, body + digits);
  const bool has_zeros = digits && spec->align == '=' && *spec->fill == '0';
  for (size_t done = 0; done < digits || (has_zeros && end - at < spec->width - (int)strlen(head));
       ++done) {
    if (spec->grouping && done && done % group == 0) *--at = spec->grouping;
    *--at = done < digits ? body[digits - 1 - done] : '0';
  }
  py_pad_(variable, spec, head, at, strlen(at));
  smil_drop(room);
}

static inline void py_format_str(const char** variable, const char* text, const char* format) {
  const py_spec spec = py_spec_(format, '<');
  size_t bytes = 0;
  for (int count = 0; text[bytes] && ((text[bytes] & 0xc0) == 0x80 || count++ != spec.precision);)
    ++bytes;
  py_pad_(variable, &spec, "", text, bytes);
}

static inline void py_format_int(const char** variable, long long value, const char* format) {
  const py_spec spec = py_spec_(format, '>');
  const unsigned base = spec.type == 'b'          ? 2
                        : spec.type == 'o'        ? 8
                        : (spec.type | 32) == 'x' ? 16
                                                  : 10;
  const char prefix[3] = {spec.has_prefix && base != 10 ? '0' : 0, spec.type, 0};
  char digits[65] = "", *at = digits + 64;
  unsigned long long left = value < 0 ? -(unsigned long long)value : (unsigned long long)value;
  do *--at = (spec.type == 'X' ? "0123456789ABCDEF" : "0123456789abcdef")[left % base];
  while (left /= base);
  py_number_(variable, &spec, value < 0, prefix, at, strlen(at), base == 10 ? 3 : 4);
}

static inline void py_format_float(const char** variable, double value, const char* format) {
  const py_spec spec = py_spec_(format, '>');
  const double size = __builtin_fabs(value) * (spec.type == '%' ? 100 : 1);
  const char conversion[] = {'%', '.', '*', spec.type == '%' ? 'f' : spec.type, 0};
  char* const body = (char*)smil_own_(malloc((size_t)(spec.precision + 340)), false);
  if (spec.type) {
    sprintf(body, conversion, spec.precision, size);
  } else {
    py_float_text_(body, size, spec.precision < 0 ? 0 : spec.precision + !spec.precision);
  }
  if (spec.type == '%') strcat(body, "%");
  py_number_(variable, &spec, value == value && __builtin_signbit(value), "", body,
             strspn(body, "0123456789"), 3);
  smil_drop(body);
}

#endif
