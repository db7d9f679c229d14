services:
  blog:
    url: ${BLOG_URL:-http://127.0.0.1:3000}
