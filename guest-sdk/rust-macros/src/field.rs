//! Structs and enums as the types of fields.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{
    Attribute, Data, DataEnum, DeriveInput, Error, Fields, FieldsNamed, Ident, LitStr, Result,
    ext::IdentExt, spanned::Spanned,
};

pub(crate) fn derive(input: &DeriveInput) -> Result<TokenStream> {
    let ident = &input.ident;
    if !input.generics.params.is_empty() {
        let why = "shared data has one layout, so it cannot be generic";
        return Err(Error::new(input.generics.span(), why));
    }
    let (zero, type_name) = match &input.data {
        Data::Struct(syn::DataStruct { fields: Fields::Named(members), .. }) => {
            require_repr(input, "C")?;
            of_struct(members)?
        }
        Data::Enum(data) => {
            require_repr(input, "u8")?;
            of_enum(ident, data)?
        }
        _ => {
            let why = "plugins share data by name; use a struct with named fields, or an enum";
            return Err(Error::new(ident.span(), why));
        }
    };
    Ok(quote! {
        // SAFETY: its `repr` gives it the layout that the WIT package gives its type, and the host
        // sends only variants that the type lists.
        #[automatically_derived]
        unsafe impl ::tickwright_sdk::Field for #ident {
            const ZERO: Self = #zero;

            fn type_name() -> ::std::string::String {
                #type_name
            }
        }
    })
}

/// Any other `repr`, such as `packed` or `align`, would change the layout.
fn require_repr(input: &DeriveInput, wanted: &str) -> Result<()> {
    let reprs: Vec<_> = input.attrs.iter().filter(|it| it.path().is_ident("repr")).collect();
    match reprs[..] {
        [repr] if repr.parse_args::<Ident>().is_ok_and(|it| it == wanted) => Ok(()),
        _ => Err(Error::new(
            input.ident.span(),
            format!(
                "the host must know its layout; give it `#[repr({wanted})]` and no other `repr`"
            ),
        )),
    }
}

/// The name in `#[field(name = "…")]`, or else the one that `by_default` gives.
fn shared_name(attributes: &[Attribute], by_default: String) -> Result<String> {
    let mut name = by_default;
    for attribute in attributes.iter().filter(|it| it.path().is_ident("field")) {
        attribute.parse_nested_meta(|meta| {
            if !meta.path.is_ident("name") {
                return Err(meta.error("expected `name = \"…\"`"));
            }
            name = meta.value()?.parse::<LitStr>()?.value();
            // Such a name could spell more members or variants than the type has.
            if name.contains([',', ':', '{', '}']) {
                return Err(meta.error("use letters, digits, `_`, `-` or `.`"));
            }
            Ok(())
        })?;
    }
    Ok(name)
}

fn of_struct(members: &FieldsNamed) -> Result<(TokenStream, TokenStream)> {
    let (mut zeros, mut spellings) = (Vec::new(), Vec::new());
    for syn::Field { attrs, ident, ty, .. } in &members.named {
        let name = shared_name(attrs, ident.iter().map(|it| it.unraw().to_string()).collect())?;
        zeros.push(quote!(#ident: <#ty as ::tickwright_sdk::Field>::ZERO));
        spellings.push(quote!(
            ::std::format!("{}: {}", #name, <#ty as ::tickwright_sdk::Field>::type_name())
        ));
    }
    let members = quote!(<[::std::string::String]>::join(&[#(#spellings),*], ", "));
    Ok((quote!(Self { #(#zeros),* }), quote!(::std::format!("struct{{{}}}", #members))))
}

fn of_enum(ident: &Ident, data: &DataEnum) -> Result<(TokenStream, TokenStream)> {
    let mut names = Vec::new();
    for variant in &data.variants {
        if !matches!(variant.fields, Fields::Unit) || variant.discriminant.is_some() {
            let why = "a variant is shared by its name alone; drop its number, and put its data in \
                       a field beside the enum";
            return Err(Error::new(variant.span(), why));
        }
        names.push(shared_name(&variant.attrs, snake_case(&variant.ident.unraw().to_string()))?);
    }
    let first =
        data.variants.first().ok_or_else(|| Error::new(ident.span(), "give it a variant"))?;
    let (first, spelling) = (&first.ident, format!("enum{{{}}}", names.join(", ")));
    let variants = data.variants.iter().map(|it| &it.ident);
    // The host makes values too, so a variant that the plugin never makes is not dead code.
    let type_name = quote!(_ = [#(Self::#variants),*]; ::std::string::String::from(#spelling));
    Ok((quote!(Self::#first), type_name))
}

/// Variants are shared in the case that fields have, whatever each language writes them in.
fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for (index, letter) in name.char_indices() {
        if letter.is_uppercase()
            && name[..index].ends_with(|it: char| !it.is_uppercase() && it != '_')
        {
            snake.push('_');
        }
        snake.extend(letter.to_lowercase());
    }
    snake
}
