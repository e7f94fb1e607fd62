package clickodds;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.io.NumberOutput;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.lang.reflect.Array;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;

/** JSON as maps, lists, texts, numbers and booleans. */
final class Json {
  private static final JsonFactory FACTORY =
      JsonFactory.builder().disable(JsonWriteFeature.WRITE_HEX_UPPER_CASE).build();

  private Json() {}

  /** With sorted keys, and a newline at the end. */
  static byte[] line(Object value) {
    StringWriter text = new StringWriter();
    try (JsonGenerator out = FACTORY.createGenerator(text)) {
      write(out, value);
      out.writeRaw('\n');
    } catch (IOException tooDeep) {
      throw new UncheckedIOException(tooDeep);
    }
    return text.toString().getBytes(StandardCharsets.UTF_8);
  }

  private static void write(JsonGenerator out, Object value) throws IOException {
    if (value == null) {
      out.writeNull();
    } else if (value instanceof CharSequence || value instanceof Character) {
      out.writeString(value.toString());
    } else if (value instanceof Number number) {
      out.writeNumber(spell(number));
    } else if (value instanceof Boolean truth) {
      out.writeBoolean(truth);
    } else if (value instanceof Map<?, ?> map) {
      Map<String, Object> sorted = new TreeMap<>();
      map.forEach(
          (key, item) -> sorted.put(key instanceof Number n ? spell(n) : key.toString(), item));
      out.writeStartObject();
      for (Map.Entry<String, Object> entry : sorted.entrySet()) {
        out.writeFieldName(entry.getKey());
        write(out, entry.getValue());
      }
      out.writeEndObject();
    } else if (value instanceof Collection<?> items) {
      write(out, items.toArray());
    } else if (value.getClass().isArray()) {
      out.writeStartArray();
      for (int i = 0; i < Array.getLength(value); i++) {
        write(out, Array.get(value, i));
      }
      out.writeEndArray();
    } else {
      throw new IllegalArgumentException("a feature cannot be a " + value.getClass().getName());
    }
  }

  /** Spells a number as Go and JavaScript do, since a category is named by its text. */
  static String spell(Number number) {
    if (!(number instanceof Double || number instanceof Float || number instanceof BigDecimal)) {
      return number.toString();
    }
    double size = Math.abs(number.doubleValue());
    if (!Double.isFinite(size)) {
      throw new IllegalArgumentException("a number must be finite, not " + number);
    }
    // Before Java 19, toString does not always give the fewest digits.
    String digits =
        number instanceof Float single
            ? NumberOutput.toString(single.floatValue(), true)
            : number instanceof Double
                ? NumberOutput.toString(number.doubleValue(), true)
                : number.toString();
    BigDecimal exact = new BigDecimal(digits).stripTrailingZeros();
    if (size == 0) {
      return digits.startsWith("-") ? "-0" : "0";
    }
    int exponent = exact.precision() - exact.scale() - 1;
    return exponent >= -6 && exponent < 21
        ? exact.toPlainString()
        : String.format(
            Locale.ROOT, "%se%+d", exact.movePointLeft(exponent).toPlainString(), exponent);
  }

  static Object parse(byte[] text) throws IOException {
    try (JsonParser in = FACTORY.createParser(text)) {
      return in.nextToken() == null ? null : read(in);
    }
  }

  static Map<?, ?> parseObject(byte[] text) throws IOException {
    if (parse(text) instanceof Map<?, ?> object) {
      return object;
    }
    throw new IOException("the answer is not a JSON object");
  }

  private static Object read(JsonParser in) throws IOException {
    JsonToken token = in.currentToken();
    if (token == JsonToken.START_OBJECT) {
      Map<String, Object> object = new LinkedHashMap<>();
      for (String key = in.nextFieldName(); key != null; key = in.nextFieldName()) {
        in.nextToken();
        object.put(key, read(in));
      }
      return object;
    }
    if (token == JsonToken.START_ARRAY) {
      List<Object> array = new ArrayList<>();
      while (in.nextToken() != JsonToken.END_ARRAY) {
        array.add(read(in));
      }
      return array;
    }
    if (token.isNumeric()) {
      return in.getNumberValue();
    }
    if (token.isBoolean()) {
      return in.getBooleanValue();
    }
    return in.getValueAsString();
  }
}
