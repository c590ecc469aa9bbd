import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import org.apache.pulsar.client.api.AuthenticationFactory;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.api.Reader;

/** Prints a topic with Pulsar's Java client: event time, publish time and value, a line each. */
public class ReadPulsar {
    public static void main(String[] args) throws Exception {
        String url = args[0], token = args[1], topic = args[2];
        PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        System.setOut(System.err); // for the client's log
        try (PulsarClient client = PulsarClient.builder()
                        .serviceUrl(url).authentication(AuthenticationFactory.token(token)).build();
                Reader<byte[]> reader = client.newReader().topic(topic).startMessageId(MessageId.earliest).create()) {
            while (reader.hasMessageAvailable()) {
                Message<byte[]> message = reader.readNext();
                out.println(message.getEventTime() + "\t" + message.getPublishTime() + "\t"
                        + new String(message.getData(), StandardCharsets.UTF_8));
            }
        }
    }
}
