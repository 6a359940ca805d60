use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::{
    Data, DeriveInput, Error, Expr, Fields, LitStr, Result, ext::IdentExt, spanned::Spanned,
};

use crate::system::choice;

/// `kind` is the name of the trait, and in lower case of its attribute.
pub(crate) fn derive(input: &DeriveInput, kind: &str) -> Result<TokenStream> {
    let (ident, attribute) = (&input.ident, kind.to_lowercase());
    let fields = match &input.data {
        Data::Struct(data) if !matches!(data.fields, Fields::Unnamed(_)) => &data.fields,
        _ => {
            return Err(Error::new(
                ident.span(),
                "plugins share data by field name; use a struct with named fields, or none",
            ));
        }
    };
    if !input.generics.params.is_empty() {
        return Err(Error::new(
            input.generics.span(),
            "shared data has one layout, so it cannot be generic",
        ));
    }

    let (mut name, mut required) = ((kind == "Settings").then(|| attribute.clone()), false);
    let mut replication = None;
    for attr in input.attrs.iter().filter(|attr| attr.path().is_ident(&attribute)) {
        attr.parse_nested_meta(|meta| {
            if meta.path.is_ident("name") {
                name = Some(meta.value()?.parse::<LitStr>()?.value());
            } else if meta.path.is_ident("require") {
                required = true;
            } else if meta.path.is_ident("replicate") {
                replication = Some(replicate("", &meta.value()?.parse()?)?);
            } else {
                return Err(meta.error("expected `name = \"…\"`, `require` or `replicate = \"…\"`"));
            }
            Ok(())
        })?;
    }
    let name = name.ok_or_else(|| {
        let example = ident.to_string().to_lowercase();
        Error::new(
            ident.span(),
            format!("give it a name, such as `#[{attribute}(name = \"game.{example}\")]`"),
        )
    })?;

    let fields =
        fields.iter().map(|field| expand_field(field, required)).collect::<Result<Vec<_>>>()?;
    let (descriptions, defaults): (Vec<_>, Vec<_>) = fields.into_iter().unzip();
    let kind = format_ident!("{kind}");
    Ok(quote! {
        // SAFETY: `describe` lists every field, at its real offset, and each is a `Field`.
        #[automatically_derived]
        unsafe impl ::tickwright_sdk::Data for #ident {
            fn describe() -> ::tickwright_sdk::__private::View {
                let view = ::tickwright_sdk::__private::view::<Self>(
                    ::tickwright_sdk::__private::DataKind::#kind, #name, #required,
                );
                #replication
                #(#descriptions)*
                view
            }

            fn defaults() -> Self {
                Self { #(#defaults),* }
            }
        }

        #[automatically_derived]
        impl ::tickwright_sdk::#kind for #ident {}
    })
}

/// The statement that describes a field, and its initialiser in `defaults`.
fn expand_field(field: &syn::Field, all_required: bool) -> Result<(TokenStream, TokenStream)> {
    let (ident, ty) = (
        field.ident.as_ref().ok_or_else(|| Error::new(field.span(), "name this field"))?,
        &field.ty,
    );
    let (mut name, mut default, mut required) = (ident.unraw().to_string(), None::<Expr>, false);
    let (mut formers, mut audience) = (Vec::<LitStr>::new(), None::<LitStr>);
    for attr in field.attrs.iter().filter(|attr| attr.path().is_ident("field")) {
        attr.parse_nested_meta(|meta| {
            if meta.path.is_ident("name") {
                name = meta.value()?.parse::<LitStr>()?.value();
            } else if meta.path.is_ident("was") {
                formers.push(meta.value()?.parse()?);
            } else if meta.path.is_ident("replicate") { audience = Some(meta.value()?.parse()?);
} else if meta.path.is_ident("default") {
                default = Some(meta.value()?.parse()?);
            } else if meta.path.is_ident("require") {
                required = true;
            } else {
                return Err(meta
                    .error("expected `default = …`, `require`, `replicate = \"…\"`, `name = \"…\"` or `was = \"…\"`"));
            }
            Ok(())
        })?;
    }
    if required && default.is_some() {
        return Err(Error::new(
            ident.span(),
            "a required field takes its default from whoever defines it",
        ));
    }

    let offset = quote!(::core::mem::offset_of!(Self, #ident));
    let description = match &default {
        Some(value) => {
            quote_spanned!(ty.span()=> ::tickwright_sdk::__private::define::<#ty>(&view, #name, #offset, Some(#value));)
        }
        None if required || all_required => {
            quote_spanned!(ty.span()=> ::tickwright_sdk::__private::require::<#ty>(&view, #name, #offset);)
        }
        None => {
            quote_spanned!(ty.span()=> ::tickwright_sdk::__private::define::<#ty>(&view, #name, #offset, None);)
        }
    };
    let value = default.map_or_else(
        || quote_spanned!(ty.span()=> <#ty as ::tickwright_sdk::Field>::ZERO),
        |value| quote!(#value),
    );
    let replication = audience.map(|audience| replicate(&name, &audience)).transpose()?;
    Ok((
        quote!(#description #(view.renamed_from(#name, #formers);)* #replication),
        quote!(#ident: #value),
    ))
}

fn replicate(field: &str, audience: &LitStr) -> Result<TokenStream> {
    let audience = choice("Audience", &["nobody", "owner", "nearby", "everybody"], audience)?;
    Ok(quote!(view.replicate(#field, #audience);))
}
