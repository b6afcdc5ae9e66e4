// Decides whether an instruction belongs to rv32i or rv32ec. Unicorn's cores have more extensions.
#include "runner.h"

// The most significant bit of each register field, which is clear in rv32e.
enum { RD = 1 << 11, RS1 = 1 << 19, RS2 = 1 << 24, COMPRESSED_RS2 = 1 << 6 };

static bool is_supported_compressed(uint32_t code)
{
    const uint32_t quadrant = code & 3, function = code >> 13 & 7;
    if (quadrant == 1) return function > 3 || function == 1 || (code & RD) == 0; // only ADDI, LI and LUI have a 5-bit field
    if (function & 1) return false;                                             // floating point
    if (quadrant == 0) return function != 4;
    const uint32_t fields = (function != 6 ? RD : 0) | (function >= 4 ? COMPRESSED_RS2 : 0);
    return (code & fields) == 0;
}

static bool is_supported_base(uint32_t code, bool is_rv32e)
{
    uint32_t fields;
    switch (code & 0x7f) {
    case 0x37: case 0x17: case 0x6f: // LUI, AUIPC, JAL
        fields = RD;
        break;
    case 0x67: case 0x03: case 0x13: // JALR, loads, and arithmetic with an immediate
        fields = RD | RS1;
        break;
    case 0x63: case 0x23: // branches and stores
        fields = RS1 | RS2;
        break;
    case 0x33: // arithmetic with two registers, where funct7 = 1 is the M extension
        if ((code >> 25 & ~0x20u) != 0) return false;
        fields = RD | RS1 | RS2;
        break;
    default:
        return false;
    }
    return !is_rv32e || (code & fields) == 0;
}

Instruction decode_riscv(uint32_t code, bool is_rv32ec)
{
    if ((code & 3) != 3) return (Instruction){.is_supported = is_rv32ec && is_supported_compressed(code)};
    return (Instruction){.is_supported = is_supported_base(code, is_rv32ec)};
}
