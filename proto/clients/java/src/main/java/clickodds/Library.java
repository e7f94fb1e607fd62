package clickodds;

import com.sun.jna.FunctionMapper;
import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Platform;
import com.sun.jna.Pointer;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The functions of clickodds.h, for a 64-bit processor. */
final class Library {
  static final int ERROR_BYTES = 512;

  private static final String RESOURCES = "/" + Platform.RESOURCE_PREFIX + "/";

  private static boolean loaded;

  private Library() {}

  /** Takes the file that CLICKODDS_LIBRARY names, or the one in the jar, or the system's. */
  static synchronized void load() throws IOException {
    if (loaded) {
      return;
    }
    String path = System.getenv().getOrDefault("CLICKODDS_LIBRARY", "");
    Path folder = Path.of("");
    List<String> packed = path.isEmpty() ? packedLibraries() : List.of();
    if (!packed.isEmpty()) {
      folder = Files.createTempDirectory("clickodds");
      for (String name : packed) {
        try (InputStream bytes = Library.class.getResourceAsStream(RESOURCES + name)) {
          Files.copy(bytes, folder.resolve(name));
        }
      }
      path = folder.resolve(packed.get(0)).toString();
    }
    FunctionMapper names =
        (library, method) ->
            "clickodds_"
                + method
                    .getName()
                    .replaceAll("[A-Z]", "_$0")
                    .replace("wait_For", "wait")
                    .toLowerCase(Locale.ROOT);
    Map<String, Object> options =
        Map.of(
            com.sun.jna.Library.OPTION_FUNCTION_MAPPER,
            names,
            com.sun.jna.Library.OPTION_STRING_ENCODING,
            "UTF-8");
    try {
      Native.register(
          Library.class,
          NativeLibrary.getInstance(path.isEmpty() ? "libclickodds.so.1" : path, options));
    } catch (UnsatisfiedLinkError error) {
      throw new IOException(
          "libclickodds cannot be loaded: install the clickodds package, or set CLICKODDS_LIBRARY"
              + " to the library's path",
          error);
    } finally {
      for (String name : packed) {
        Files.delete(folder.resolve(name));
      }
      if (!packed.isEmpty()) {
        Files.delete(folder);
      }
    }
    loaded = true;
  }

  /** The files in the jar, if it has any: libclickodds, and then those that it needs beside it. */
  private static List<String> packedLibraries() throws IOException {
    try (InputStream list = Library.class.getResourceAsStream(RESOURCES + "libraries")) {
      return list == null
          ? List.of()
          : new String(list.readAllBytes(), StandardCharsets.UTF_8).lines().toList();
    }
  }

  static String text(byte[] error) {
    return Native.toString(error, StandardCharsets.UTF_8);
  }

  static native Pointer open(String path, byte[] error);

  static native Pointer follow(String url, String token, String caFile, byte[] error);

  static native int waitFor(Pointer model, double seconds, byte[] error);

  static native double staleness(Pointer model, byte[] trouble);

  static native int skew(Pointer model, byte[] how);

  static native void close(Pointer model);

  static native Pointer scorerNew(Pointer model, byte[] error);

  static native void scorerFree(Pointer scorer);

  static native int score(Pointer scorer, Pointer query, Pointer answer, Pointer error);

  static native int scoreJson(
      Pointer scorer, byte[] json, long size, Pointer answer, Pointer error);
}
