using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Text.RegularExpressions;

namespace Tickwright
{
    /// <summary>The server's notices. Unity has no reader of JSON that works without classes or a package.</summary>
    internal static class Json
    {
        private static readonly Regex Token = new Regex(@"""(?:[^""\\]|\\.)*""|[^\s,:\[\]{}""]+|[\[\]{}]");

        /// <summary>Gives Fields, object[], string, double, bool or null.</summary>
        public static object Parse(string text)
        {
            var token = Token.Match(text);
            return Read(ref token);
        }

        private static object Read(ref Match token)
        {
            var text = token.Success ? token.Value : throw new FormatException("a notice ends too soon");
            token = token.NextMatch();
            if (text[0] == '"') return Regex.Unescape(text.Substring(1, text.Length - 2));
            if (text == "null") return null;
            if (text == "true" || text == "false") return text == "true";
            if (text != "[" && text != "{") return double.Parse(text, CultureInfo.InvariantCulture);

            var items = new List<object>();
            while (token.Value != "]" && token.Value != "}") items.Add(Read(ref token));
            token = token.NextMatch();
            if (text == "[") return items.ToArray();
            var fields = new Fields();
            for (var at = 0; at < items.Count; at += 2) fields[(string)items[at]] = items[at + 1];
            return fields;
        }

        public static string Quote(string text) =>
            '"' + string.Concat(text.Select(it => it < ' ' || it == '"' || it == '\\' ? $"\\u{(int)it:x4}" : $"{it}")) + '"';

        public static string Text(this Fields fields, string name) => (string)fields.Get(name) ?? "";

        public static double Number(this Fields fields, string name) => (double)(fields.Get(name) ?? 0.0);

        public static Fields[] Objects(this Fields fields, string name) => Fields.Map(fields[name], it => (Fields)it);
    }
}
