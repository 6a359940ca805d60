#include <stdint.h>

#ifdef __cplusplus
extern "C"
#endif
uint32_t with_tax(uint32_t price);
