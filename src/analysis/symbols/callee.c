/* Finds which library function a call goes to, from the instruction and the module's relocations.
 * A trace does not tell malloc from calloc or operator new, but a suppression may. */
#include "config.h"

#include "analysis/symbols/object.h"
#include "base/bytes.h"

/* Null unless the file has all of these bytes. */
static const uint8_t *code_at(Elf *elf, uint64_t address, size_t size)
{
    size_t file_size = 0;
    const char *file = elf_rawfile(elf, &file_size);
    GElf_Phdr header;

    for (int i = 0; file && gelf_getphdr(elf, i, &header); i++) {
        uint64_t inside = address - header.p_vaddr, offset = header.p_offset + inside;

        if (header.p_type == PT_LOAD && inside < header.p_filesz && offset < file_size &&
            size <= file_size - offset)
            return (const uint8_t *)file + offset;
    }
    return NULL;
}

static uint64_t add_signed(uint64_t address, uint64_t field, unsigned bits)
{
    uint64_t sign = (uint64_t)1 << (bits - 1);

    return address + (((field & (2 * sign - 1)) ^ sign) - sign);
}

/* These two give the entry of the global offset table that the call goes through, or 0. */
static uint64_t entry_on_x86_64(Elf *elf, uint64_t after)
{
    const uint8_t *call = code_at(elf, after - 6, 6);

    if (!call)
        return 0;
    uint64_t target = add_signed(after, load32(call + 2), 32);
    if (call[0] == 0xff && call[1] == 0x15)
        return target;
    const uint8_t *stub = call[1] == 0xe8 ? code_at(elf, target, 16) : NULL;
    /* endbr64, a prefix or a move may come before the stub's jump. */
    const uint8_t *jump = stub ? memmem(stub, 12, "\xff\x25", 2) : NULL;
    return jump ? add_signed(target + (uint64_t)(jump - stub) + 6, load32(jump + 2), 32) : 0;
}

static uint64_t entry_on_aarch64(Elf *elf, uint64_t after)
{
    const uint32_t bl = 0x25, bti = 0xd503245f;
    const uint8_t *call = code_at(elf, after - 4, 4);

    if (!call || load32(call) >> 26 != bl)
        return 0;
    uint64_t target = add_signed(after - 4, (uint64_t)load32(call) << 2, 28);
    const uint8_t *stub = code_at(elf, target, 12);
    if (!stub)
        return 0;
    unsigned skipped = load32(stub) == bti ? 4 : 0;
    uint64_t adrp = load32(stub + skipped), ldr = load32(stub + skipped + 4);
    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003e0) != 0xf9400200)
        return 0;
    uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
    return add_signed((target + skipped) & ~(uint64_t)0xfff, pages << 12, 33) +
           8 * (ldr >> 10 & 0xfff);
}

static void index_imports(struct object *object)
{
    Elf *elf = object->main;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header, table;
        GElf_Rela entry;
        GElf_Sym symbol;

        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
            !gelf_getshdr(elf_getscn(elf, header.sh_link), &table) || table.sh_type != SHT_DYNSYM)
            continue;
        Elf_Data *entries = elf_getdata(section, NULL),
                 *symbols = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
        for (int i = 0; gelf_getrela(entries, i, &entry); i++)
            if (GELF_R_SYM(entry.r_info) &&
                gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &symbol) &&
                GELF_ST_TYPE(symbol.st_info) != STT_OBJECT) {
                char *name = elf_strptr(elf, table.sh_link, symbol.st_name);

                if (name && !table_put(&object->imports, entry.r_offset, name))
                    return;
            }
    }
}

const char *object_callee(struct object *object, uint64_t return_address)
{
    GElf_Ehdr header;

    if (!object->main || !gelf_getehdr(object->main, &header))
        return NULL;
    uint64_t entry = header.e_machine == EM_X86_64 ? entry_on_x86_64(object->main, return_address)
                     : header.e_machine == EM_AARCH64
                         ? entry_on_aarch64(object->main, return_address)
                         : 0;
    if (entry && !object->has_imports) {
        object->has_imports = true;
        index_imports(object);
    }
    return entry ? table_get(&object->imports, entry) : NULL;
}
