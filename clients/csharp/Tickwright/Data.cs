using System;
using System.Collections.Generic;

namespace Tickwright
{
    /// <summary>
    /// The fields of a component, command, message or struct. A signed integer is a long; an unsigned one, and an
    /// entity, a ulong; a float a double; an enum its variant's name; items of u8 a byte[], and others an object[];
    /// an option its value or null. Change none that was received, since later values start from it.
    /// </summary>
    public sealed class Fields : Dictionary<string, object>
    {
        /// <summary>A field's value, or null if this player does not see it.</summary>
        public object Get(string name) => TryGetValue(name, out var value) ? value : null;

        /// <summary>Converts each item of an array or list.</summary>
        public static T[] Map<T>(object items, Func<object, T> convert) =>
            Array.ConvertAll((object[])items, item => convert(item));
    }

    /// <summary>A type that is filled from what the server sends. `tickwright schema --client csharp` writes them.</summary>
    public interface IReceived
    {
        /// <summary>Its name in the game.</summary>
        string Name { get; }

        /// <summary>Takes its values from these.</summary>
        void Read(Fields fields);
    }

    /// <summary>The type of a replicated component.</summary>
    public interface IComponent : IReceived { }

    /// <summary>The type of a replicated resource.</summary>
    public interface IResource : IReceived { }

    /// <summary>The type of an event that the server sends.</summary>
    public interface IMessage : IReceived { }

    /// <summary>The type of an event that clients may send.</summary>
    public interface ICommand
    {
        /// <summary>Its name in the game.</summary>
        string Name { get; }

        /// <summary>Its values.</summary>
        Fields Write();
    }

    internal static class Received<T> where T : class, IReceived, new()
    {
        public static readonly string Name = new T().Name;

        public static T From(Fields fields)
        {
            if (fields == null) return null;
            var value = new T();
            value.Read(fields);
            return value;
        }
    }
}
