// What the other headers spell differently in C and in C++: here for C++. `c.h` says what each
// macro is for.

#ifndef TICKWRIGHT_CPP_H
#define TICKWRIGHT_CPP_H

_Noreturn void tw__too_long(uint64_t length, size_t capacity);

extern "C++" {
#include <array>
#include <span>
#include <string_view>
#include <type_traits>

template <class Item>
concept tw__byte = std::is_same_v<Item, char> || std::is_same_v<Item, uint8_t>;

/// A string, bytes or list field. What does not fit fails the run.
template <class Item, size_t Capacity> struct tw_bounded {
    uint32_t length;
    Item items[Capacity];

    size_t size() const { return length; }
    bool empty() const { return length == 0; }
    Item *begin() { return items; }
    Item *end() { return items + length; }
    const Item *begin() const { return items; }
    const Item *end() const { return items + length; }
    Item &operator[](size_t index) { return items[index]; }
    const Item &operator[](size_t index) const { return items[index]; }
    void clear() { length = 0; }

    void push_back(const Item &item) {
        if (length >= Capacity) tw__too_long(length + 1ull, Capacity);
        __builtin_memcpy(&items[length++], &item, sizeof item);
    }

    void assign(std::span<const Item> from) {
        if (from.size() > Capacity) tw__too_long(from.size(), Capacity);
        if (!from.empty()) __builtin_memmove(items, from.data(), from.size_bytes());
        length = static_cast<uint32_t>(from.size());
    }

    // As a template it is not the better match for `{}` or a braced value of the field's own type.
    template <class Text>
        requires tw__byte<Item> && std::is_convertible_v<const Text &, std::string_view>
    tw_bounded &operator=(const Text &given) {
        std::string_view text = given;
        assign({reinterpret_cast<const Item *>(text.data()), text.size()});
        return *this;
    }

    operator std::string_view() const
        requires tw__byte<Item>
    {
        return {reinterpret_cast<const char *>(items), length};
    }

    bool operator==(std::string_view text) const
        requires tw__byte<Item>
    {
        return std::string_view(*this) == text;
    }
};

/// An optional field.
template <class Value> struct tw_optional {
    bool present;
    Value value;

    explicit operator bool() const { return present; }
};

template <class T> struct tw__event_list {
    size_t length;
    const T *items;
    struct tw__port *consumer;

    size_t size() const { return length; }
    const T *begin() const { return items; }
    const T *end() const { return items + length; }
};

template <class T> struct tw__hooked_list {
    size_t length;
    T *items;
    bool *cancelled;

    size_t size() const { return length; }
    T *begin() const { return items; }
    T *end() const { return items + length; }
};

struct tw__untyped {
    void *pointer;

    template <class T> operator T *() const { return static_cast<T *>(pointer); }
};

// A row by value or by pointer. A temporary lasts as long as the call that it is passed to.
template <class T> struct tw__row_argument {
    const T *pointer;

    tw__row_argument(const T &row) : pointer(&row) {}
    tw__row_argument(const T *row) : pointer(row) {}
};

template <class... T>
std::array<const void *, sizeof...(T)>
tw__bundle_row(char (*const *)(struct tw__port *, const T *...),
               std::type_identity_t<tw__row_argument<T>>... rows) {
    return {rows.pointer...};
}

template <class... T>
std::array<const void *, sizeof...(T)> tw__bundle_rows(char (*const *)(struct tw__port *,
                                                                       const T *...),
                                                       std::type_identity_t<const T *>... rows) {
    return {rows...};
}

// `pointer` is to the key's bytes, or is null if the key is too long for its field.
template <class Key> struct tw__key_argument {
    Key filled{};
    const void *pointer = &filled;

    tw__key_argument(const Key &key) : pointer(&key) {}

    tw__key_argument(std::string_view text)
        requires std::is_convertible_v<Key, std::string_view>
    {
        if (text.size() > sizeof filled.items) {
            pointer = nullptr;
        } else {
            filled = text;
        }
    }
};

// These are functions, so that their arguments convert as implicitly as any other function's do.
template <class T> const T *tw__rows_of(const T *rows) { return rows; }
template <class T> const T *tw__row_of(const T &row) { return &row; }
template <class T> const T *tw__row_of(const T *row) { return row; }
template <class T> T *tw__place_of(T *place) { return place; }
}

#define TW__POINTEE(pointer) std::remove_cvref_t<decltype(*(pointer))>
#define TW__ROWS_LIKE(model, ...) tw__rows_of<TW__POINTEE(model)>(__VA_ARGS__)
#define TW__ROW_LIKE(model, ...) tw__row_of<TW__POINTEE(model)>(__VA_ARGS__)
#define TW__PLACE_LIKE(model, ...) tw__place_of<TW__POINTEE(model)>(__VA_ARGS__)
#define TW__BUNDLE_ROW(spawner, ...) tw__bundle_row(spawner, __VA_ARGS__).data()
#define TW__BUNDLE_ROWS(spawner, ...) tw__bundle_rows(spawner, __VA_ARGS__).data()
#define TW__UNTYPED(pointer) (tw__untyped{pointer})
#define TW__RETYPE(From, To, value) __builtin_bit_cast(To, value)
#define TW__DEMAND(condition, message)                                                             \
    [] {                                                                                           \
        static_assert(condition, message);                                                         \
        return 0u;                                                                                 \
    }()
// An empty struct would take a byte.
#define TW__MEMBERS(...) TW__FIRST(__VA_OPT__(, ) char tw__nothing[0];, ) __VA_ARGS__
// The brackets hide a comma from other macros.
#define TW__BOUNDED(Item, capacity) __typeof__(tw_bounded<Item, capacity>)
#define TW__OPTIONAL(Value) tw_optional<Value>
#define TW__EVENTS(T) tw__event_list<T>
#define TW__HOOKED_EVENTS(T) tw__hooked_list<T>
#define TW__KEY(index, given) tw__key_argument<TW__POINTEE((index).key)>(given).pointer

#endif
