using System;
using System.Collections.Generic;
using System.Text;
using System.Threading.Tasks;

namespace Tickwright
{
    /// <summary>
    /// One player's connection, and what they see. It resumes its seat when the connection breaks, and follows
    /// transfers. Use it from one thread, and call <see cref="Poll"/> in every frame: all events are raised there.
    /// </summary>
    public sealed class Client : IDisposable
    {
        /// <summary>The server pings after a second, so a connection that is silent for this many has broken.</summary>
        private const double Silence = 5;
        /// <summary>Seconds from one try at resuming to the next. There is a try for each second that a seat is held.</summary>
        private const double RetryPeriod = 1;

        private Session session = new Session();
        private string url;
        private Link link;
        private double heardAt;
        /// <summary>A connection with a ticket that has yet to be admitted: the first, or a transfer's.</summary>
        private Link joining;
        private string joiningUrl, joiningShard;
        private Link resuming;
        private int triesLeft;
        private double retryAt;
        /// <summary>Why the seat went, if it did so while another shard may yet admit the player.</summary>
        private string lostMeanwhile;

        /// <summary>The player has a seat, and can send.</summary>
        public event Action Admitted;
        /// <summary>With a reason and a detail. The reason is the server's, or unreachable, timed-out or protocol.</summary>
        public event Action<string, string> Refused;
        /// <summary>There is a new, empty view. It comes on each shard, and when a deploy changes what is replicated.</summary>
        public event Action Reset;
        /// <summary>The view has moved on.</summary>
        public event Action<Frame> Frame;
        /// <summary>A typed message, by name.</summary>
        public event Action<string, Fields> Message;
        /// <summary>Bytes from a system.</summary>
        public event Action<byte[]> RawMessage;
        /// <summary>The connection has broken, and the client is trying to resume. Input is kept meanwhile.</summary>
        public event Action Reconnecting;
        /// <summary>It has resumed, and missed no message.</summary>
        public event Action Reconnected;
        /// <summary>The client is now on this shard. Input that the old one had not processed is lost.</summary>
        public event Action<string> Transferred;
        /// <summary>With the shard and a reason. The client plays on where it was.</summary>
        public event Action<string, string> TransferFailed;
        /// <summary>The seat is gone, with a reason and a kick's words. The reason is the server's, or lost or protocol.</summary>
        public event Action<string, string> Closed;

        /// <summary>The wait for an admission.</summary>
        public TimeSpan Timeout { get; set; } = TimeSpan.FromSeconds(10);
        /// <summary>What the player sees. After the seat has gone, it is the last view.</summary>
        public View View => session.View;
        /// <summary>Who was admitted, or null without a seat.</summary>
        public string PlayerKey { get; private set; }

        /// <summary>Starts to connect to a ws:// or wss:// address. Admitted or Refused follows.</summary>
        public void Connect(string address, string ticket)
        {
            if (PlayerKey != null || joining != null)
                throw new InvalidOperationException("the client is in use; close it before it connects again");
            Join(address, ticket, null);
        }

        /// <summary>Listens for the typed messages of one kind.</summary>
        public void On<T>(Action<T> listener) where T : class, IMessage, new() =>
            Message += (name, fields) =>
            {
                if (name == Received<T>.Name) listener(Received<T>.From(fields));
            };

        /// <summary>Gives its sequence number, or 0 if there is no seat or 8,192 inputs wait. Throws if a field does not fit.</summary>
        public long Send(ICommand command) => Send(command.Name, command.Write());

        /// <summary>Sends a command by name.</summary>
        public long Send(string name, Fields fields) => url == null ? 0 : Flush(session.PushCommand(name, fields));

        /// <summary>Sends up to 1,024 bytes that the game reads itself.</summary>
        public long SendRaw(byte[] bytes) => url == null ? 0 : Flush(session.Push(0, bytes));

        /// <summary>Leaves, or gives up connecting. A program that is about to end should wait for the task.</summary>
        public Task Close()
        {
            _ = joining?.Close(Link.Leaving);
            joining = null;
            PlayerKey = lostMeanwhile = null;
            return Leave(Link.Leaving);
        }

        /// <summary>Leaves.</summary>
        public void Dispose() => Close();

        /// <summary>Takes in all that has come, and raises its events. It never waits.</summary>
        public void Poll()
        {
            View.Now = Link.Now;
            if (joining != null) AdvanceJoin();
            while (link?.Next() is Link.Incoming next)
            {
                heardAt = Link.Now;
                if (next.Message == null) Reconnect();
                else Receive(next);
            }
            if (link != null && Link.Now - heardAt > Silence) Reconnect();
            if (link == null && url != null) AdvanceResume();
            Flush(0);
        }

        private long Flush(long sequence)
        {
            while (link != null && session.NextReport() is byte[] report) link.Send(report);
            return sequence;
        }

        private void Receive(Link.Incoming incoming)
        {
            object happening;
            try
            {
                happening = session.Receive(incoming.Message, incoming.At);
            }
            catch (Exception error)
            {
                End("protocol", error.Message);
                return;
            }
            if (happening is View) Reset?.Invoke();
            else if (happening is Frame frame) Frame?.Invoke(frame);
            else if (happening is byte[] bytes) RawMessage?.Invoke(bytes);
            else if (happening is KeyValuePair<string, Fields> typed) Message?.Invoke(typed.Key, typed.Value);
            else if ((happening as Fields)?.Get("closed") is Fields closed) End(closed.Text("reason"), closed.Text("message"));
            else if ((happening as Fields)?.Get("transfer") is Fields transfer) Follow(transfer);
        }

        private void Follow(Fields transfer)
        {
            // Giving up an earlier transfer could lose a seat that it has just won.
            if (joining != null) TransferFailed?.Invoke(transfer.Text("shard"), "busy");
            else Join(transfer.Text("url"), transfer.Text("ticket"), transfer.Text("shard"));
        }

        private void Join(string address, string ticket, string shard)
        {
            joining = new Link(address, Session.Hello(ticket));
            joiningUrl = address;
            joiningShard = shard;
        }

        /// <summary>The server's answer, which admits the session if it can, or one like it. Null while there is none.</summary>
        private Fields AnswerTo(Link attempt, Session admitted)
        {
            var next = attempt.Next();
            if (next == null) return Link.Now - attempt.StartedAt > Timeout.TotalSeconds ? Refusal("timed-out", "") : null;
            if (next.Message == null) return Refusal("unreachable", next.Failure);
            try
            {
                var answer = (Fields)Json.Parse(Encoding.UTF8.GetString(next.Message));
                if (!answer.ContainsKey("refused")) admitted.Admit((Fields)answer["admitted"]);
                return answer;
            }
            catch (Exception error)
            {
                return Refusal("protocol", error.Message);
            }
        }

        private static Fields Refusal(string reason, string detail) => new Fields { ["refused"] = reason, ["detail"] = detail };

        private void AdvanceJoin()
        {
            var fresh = new Session { EarlierInputs = session.LastSequence };
            var answer = AnswerTo(joining, fresh);
            if (answer == null) return;
            var attempt = joining;
            var lost = lostMeanwhile;
            joining = null;
            lostMeanwhile = null;
            if (answer.ContainsKey("refused"))
            {
                _ = attempt.Close(Link.Leaving);
                if (lost != null) End(lost, "");
                else if (joiningShard != null) TransferFailed?.Invoke(joiningShard, answer.Text("refused"));
                else Refused?.Invoke(answer.Text("refused"), answer.Text("detail"));
                return;
            }
            _ = Leave(Link.Transferred);
            session = fresh;
            url = joiningUrl;
            link = attempt;
            heardAt = View.Now = Link.Now;
            PlayerKey = ((Fields)answer["admitted"]).Text("key");
            if (joiningShard != null) Transferred?.Invoke(joiningShard);
            else Admitted?.Invoke();
        }

        private void Reconnect()
        {
            _ = link.Close(Link.Resuming);
            link = null;
            triesLeft = session.ResumeSeconds;
            retryAt = 0;
            if (triesLeft > 0) Reconnecting?.Invoke();
        }

        private void AdvanceResume()
        {
            var answer = resuming == null ? null : AnswerTo(resuming, session);
            if (answer != null && !answer.ContainsKey("refused"))
            {
                link = resuming;
                resuming = null;
                heardAt = Link.Now;
                Reconnected?.Invoke();
                return;
            }
            if (answer != null)
            {
                _ = resuming.Close(Link.Resuming);
                resuming = null;
                if (answer.Text("refused") != "unreachable" && answer.Text("refused") != "timed-out") triesLeft = 0;
            }
            if (resuming == null && triesLeft == 0)
            {
                End("lost", "");
            }
            else if (resuming == null && Link.Now >= retryAt)
            {
                resuming = new Link(url, session.Resumption());
                retryAt = Link.Now + RetryPeriod;
                triesLeft--;
            }
        }

        private Task Leave(int code)
        {
            var told = (link ?? resuming)?.Close(code) ?? Task.CompletedTask;
            link = resuming = null;
            url = null;
            return told;
        }

        private void End(string reason, string message)
        {
            if (joining != null && reason != "kicked")
            {
                _ = Leave(Link.Leaving);
                lostMeanwhile = reason;
                return;
            }
            _ = Close();
            Closed?.Invoke(reason, message);
        }
    }
}
