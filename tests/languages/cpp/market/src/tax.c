#include "tax.h"

uint32_t with_tax(uint32_t price) { return price + price / 5; }
