// Classifies Thumb instructions, by the encoding tables of the ARMv7-M architecture.
#include "runner.h"

int get_thumb_size(uint32_t code) { return (code & 0xffff) >= 0xe800 ? 4 : 2; }

static Instruction decode_narrow(uint16_t code, bool is_cortex_m0)
{
    Instruction instruction = {.is_supported = true};
    if (code >> 11 == 0x09) { // LDR from the literal pool
        instruction.is_load = true;
    } else if (code >= 0x5000 && code < 0xa000) { // with a register offset below 0x6000, or else an immediate
        instruction.is_load = code < 0x6000 ? code >= 0x5600 : code >> 11 & 1;
        instruction.is_store = !instruction.is_load;
    } else if (code >> 12 == 0xc) { // LDM, STM
        instruction.register_count = __builtin_popcount(code & 0xff);
    } else if ((code & 0xf600) == 0xb400) { // PUSH, POP
        instruction.register_count = __builtin_popcount(code & 0x1ff);
    } else if (code >> 11 == 0x1c || code >> 8 == 0x47 || (code & 0xfd87) == 0x4487) { // B, BX, BLX, ADD or MOV to pc
        instruction.is_jump = true;
    } else if ((code & 0xf500) == 0xb100) { // CBZ, CBNZ
        instruction.is_supported = !is_cortex_m0;
    } else if (code >> 8 == 0xbf && (code & 0xf) != 0) { // IT
        instruction.is_supported = !is_cortex_m0;
        instruction.it_block_length = 4 - __builtin_ctz(code & 0xf);
    }
    return instruction;
}

static Instruction decode_wide(uint16_t first, uint16_t second, bool is_cortex_m0)
{
    Instruction instruction = {.is_supported = !is_cortex_m0};
    if (first >> 11 == 0x1e && (second & 0x9000) == 0x9000) { // B.W, or BL if bit 14 is set
        instruction.is_jump = true;
        instruction.is_supported |= second >> 14 & 1;
    } else if ((first & 0xfe40) == 0xe800) { // LDM, STM
        instruction.register_count = __builtin_popcount(second);
    } else if ((first & 0xfe40) == 0xe840 && (first & 0x0120) != 0) { // LDRD, STRD
        instruction.register_count = 2;
    } else if ((first & 0xfe40) == 0xe840 || (first & 0xfe00) == 0xf800) { // table branches, and single transfers
        instruction.is_load = first >> 4 & 1;
        instruction.is_store = !instruction.is_load;
    } else if ((first & 0xec00) == 0xec00) { // the floating-point unit is optional
        instruction.is_supported = false;
    }
    return instruction;
}

Instruction decode_thumb(uint32_t code, bool is_cortex_m0)
{
    if (get_thumb_size(code) == 2) return decode_narrow((uint16_t)code, is_cortex_m0);
    return decode_wide((uint16_t)code, (uint16_t)(code >> 16), is_cortex_m0);
}
